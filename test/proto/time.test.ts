import { expect, test } from "vitest";
import { parseTime } from "../../proto/time.ts";

test.each([
  ["2026-09-21", "2026-09-21T00:00Z"],
  ["20260921", "2026-09-21T00:00Z"],
  ["2026/9/21 9:44", "2026-09-21T09:44Z"],
  [" 2026-09-21t11:44:00+02:00 ", "2026-09-21T09:44Z"],
  ["2026-09-21T11:44:00 02:00", "2026-09-21T09:44Z"],
  ["2026-09-21 09:44 UTC", "2026-09-21T09:44Z"],
  ["7d", "2026-12-26T12:00Z"],
  ["2 hours ago", "2027-01-02T10:00Z"],
  ["+10m", "2027-01-02T12:10Z"],
  ["Yesterday", "2027-01-01T00:00Z"],
])("the time %j is understood", (typed, meant) => {
  expect(parseTime("since", typed, Date.parse("2027-01-02T12:00Z"))).toBe(Date.parse(meant));
});

test.each([
  ["03/04/2026", /^since: ambiguous/],
  ["2026-02-30", /^since: expected/],
  ["7", /^since: expected/],
  ["2026-09-21 11:44 PST", /^since: expected/],
])("the time %j is refused", (typed, why) => expect(() => parseTime("since", typed, 0)).toThrow(why));
