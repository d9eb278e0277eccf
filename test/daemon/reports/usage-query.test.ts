import { expect, test, vi } from "vitest";
import { runUsageQuery } from "../../../daemon/reports/usage-query.ts";
import { createTestApplication } from "../../support/application.ts";
import { runCliJson } from "../../support/process.ts";

test("sums are decoded once, until another process commits new lines", async () => {
  const app = createTestApplication();
  const session = app.claude().turn();
  await app.sweep();
  expect(app.store.sums.listPages()).toBe(app.store.sums.listPages());
  expect((await app.api.usage()).requests).toBe(1);

  session.turn();
  await runCliJson(app.env, "usage");
  app.store.environment.refreshSnapshot();
  expect(await app.api.usage()).toMatchObject({
    requests: 2,
    lastActiveAt: new Date(app.store.threads.get(1).lastAt).toISOString(),
  });
});

test.each([
  [5000, 0],
  [5001, 1],
])("a history of %i pages takes %i scans", async (pageCount, scanCount) => {
  const app = createTestApplication();
  app.claude().turn();
  await app.sweep();
  vi.spyOn(app.store.sums, "countPages").mockReturnValue(pageCount);
  const context = app.application.getContext();
  const runScan = vi.spyOn(context, "runScan");
  expect((await runUsageQuery(context, {})).requests).toBe(1);
  expect(runScan).toHaveBeenCalledTimes(scanCount);
});

test("a reported ping is in the next total", async () => {
  const app = createTestApplication();
  const session = app.claude().turn();
  expect((await app.usage()).requests).toBe(1);
  await app.api.ping(session.id, { tokens: { cacheRead: 9000 } });
  expect((await app.api.usage()).requests).toBe(2);
});
