import { afterEach, expect, test, vi } from "vitest";
import { getMsUntilNextRun } from "../../../daemon/settings/cron.ts";

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

/** The next `count` runs after `start`, in UTC to the minute. */
function listRuns(expression, timeZone, start, count) {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(`${start}Z`) });
  return Array.from({ length: count }, () => {
    vi.setSystemTime(Date.now() + getMsUntilNextRun(expression, timeZone));
    return new Date().toISOString().slice(0, 16);
  });
}

// Helsinki skips 03:00 to 03:59 at 2027-03-28T01:00Z, and repeats them at 2027-10-31T01:00Z.
test.each([
  ["0 3 * * 0", "Europe/Helsinki", "2027-03-22T00:00", ["2027-03-28T01:00", "2027-04-04T00:00"]],
  ["30 3 * * 0", "Europe/Helsinki", "2027-03-22T00:00", ["2027-03-28T01:00", "2027-04-04T00:30"]],
  ["*/20 3 * * 0", "Europe/Helsinki", "2027-03-22T00:00", ["2027-03-28T01:00", "2027-04-04T00:00"]],
  ["30 3,4 * * 0", "Europe/Helsinki", "2027-03-22T00:00", ["2027-03-28T01:00", "2027-03-28T01:30"]],
  ["30 23 * * 6", "America/Nuuk", "2027-03-22T00:00", ["2027-03-28T01:00", "2027-04-04T00:30"]],
  ["15 2 * * 0", "Australia/Lord_Howe", "2027-10-01T00:00", ["2027-10-02T15:30", "2027-10-09T15:15"]],
])("runs a skipped time once, at the clock change: %s in %s", (expression, timeZone, start, expected) => {
  expect(listRuns(expression, timeZone, start, 2)).toEqual(expected);
});

test("applies the clock changes of the local zone when the time zone is empty", () => {
  vi.stubEnv("TZ", "Europe/Helsinki");
  expect(listRuns("0 3 * * 0", "", "2027-03-22T00:00", 1)).toEqual(["2027-03-28T01:00"]);
});

test.each([
  ["", "2027-01-11T04:00"],
  ["JST-9", "2027-01-10T19:00"],
])("accepts a local zone that has no IANA name: TZ=%s", (localZone, expected) => {
  vi.stubEnv("TZ", localZone);
  expect(listRuns("0 4 * * 1", "", "2027-01-08T12:00", 1)).toEqual([expected]);
});

test.each([
  ["30 3 * * *", "2027-10-31T00:00", ["2027-10-31T00:30", "2027-11-01T01:30"]],
  ["30 3 * * *", "2027-10-31T01:10", ["2027-11-01T01:30", "2027-11-02T01:30"]],
  ["*/30 * * * *", "2027-10-31T00:00", ["2027-10-31T00:30", "2027-10-31T02:00"]],
  ["*/30 * * * *", "2027-10-31T01:00", ["2027-10-31T02:00", "2027-10-31T02:30"]],
])("runs a repeated time once: %s from %s", (expression, start, expected) => {
  expect(listRuns(expression, "Europe/Helsinki", start, 2)).toEqual(expected);
});

// 2027-01-08 is a Friday.
test.each([
  ["0 4 13 * 1", ["01-11", "01-13", "01-18"]],
  ["0 4 31 2 1", ["02-01", "02-08", "02-15"]],
  ["0 4 */2 * 1", ["01-11", "01-25", "02-01"]],
])("matches either day field, unless one starts with a wildcard: %s", (expression, expected) => {
  expect(listRuns(expression, "UTC", "2027-01-08T12:00", 3)).toEqual(expected.map((day) => `2027-${day}T04:00`));
});

test.each([
  ["0 22-2/2 * * *", ["01-08T22:00", "01-09T00:00"]],
  ["0 4 * * sat-mon", ["01-09T04:00", "01-10T04:00"]],
  ["0 4 * * 7", ["01-10T04:00", "01-17T04:00"]],
  ["0 4 ? March Monday", ["03-01T04:00", "03-08T04:00"]],
  ["0 4 1 nov-feb ?", ["02-01T04:00", "11-01T04:00"]],
  ["*/90 * * * *", ["01-08T13:00", "01-08T14:00"]],
  ["0 4 L-3,1 * *", ["01-28T04:00", "02-01T04:00"]],
  ["0 4 L-29 * *", ["03-02T04:00", "04-01T04:00"]],
  ["0 4 L,16W * *", ["01-15T04:00", "01-31T04:00"]],
  ["0 4 * * friL,2#3", ["01-19T04:00", "01-29T04:00"]],
  ["0 0 4 LW * *", ["01-29T04:00", "02-26T04:00"]],
  ["@weekly", ["01-10T00:00", "01-17T00:00"]],
])("accepts the syntax of 0.1.0: %s", (expression, expected) => {
  expect(listRuns(expression, "UTC", "2027-01-08T12:00", 2)).toEqual(expected.map((time) => `2027-${time}`));
});

test.each(["weekly", "@reboot", "0 0 31 2 *", "0 0 L-30 2 *", "0 20-24 * * *", "*/0 * * * *", "2099-01-01T00:00:00"])(
  "rejects %s",
  (expression) => expect(() => getMsUntilNextRun(expression, "UTC")).toThrow(),
);
