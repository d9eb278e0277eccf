import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { simulateTurn } from "../../support/history.ts";
import { getReport } from "../../support/reports.ts";

describe("join", () => {
  /** Prompts of 20k to 24k; it ends with a context of 24,100. */
  const addShortSession = (app, options) => simulateTurn(app.claude(options), { requests: 5 });

  test("a chain of joins accumulates context until it passes the limit", async () => {
    const app = createTestApplication();
    const ids = Array.from({ length: 5 }, () => addShortSession(app).id);
    const { wherePaying, best } = (await getReport(app, "join", { light: 30_000 })).modelled;
    // Each saves writing 20k, and its five requests read 4,100 more for each session before it.
    expect(best.sort((a, b) => a.at.localeCompare(b.at))).toMatchObject([
      { session: ids[1], after: ids[0], context: 24_100, gain: 23_000 - 5 * 410 },
      { session: ids[2], after: ids[1], context: 28_200, gain: 23_000 - 5 * 820 },
      { session: ids[4], after: ids[3], context: 24_100 },
    ]);
    expect(wherePaying).toMatchObject({ joins: 3, cost: 3 * 23_000 - 5 * (410 + 820 + 410) });
  });

  test("a cold session must be written again, so joining it loses", async () => {
    const app = createTestApplication();
    addShortSession(app);
    app.skip(10);
    addShortSession(app);
    const { always, wherePaying } = (await getReport(app, "join")).modelled;
    expect([always.joins, wherePaying.joins]).toEqual([1, 0]);
    expect(always.cost).toBeCloseTo(23_000 - 24_100 * 1.15 - 5 * 410);
  });

  test.each([
    ["they overlapped", (app) => [addShortSession(app), addShortSession(app)][0].turn({ read: 24_000 })],
    [
      "a subagent was still running",
      (app) => [addShortSession(app), addShortSession(app)][0].subagent().turn({ read: 100 }),
    ],
    ["they are an hour apart", (app) => [addShortSession(app), app.skip(61), addShortSession(app)]],
    ["they are in different folders", (app) => [addShortSession(app), addShortSession(app, { cwd: "/srv/other" })]],
    ["they are of different agents", (app) => [addShortSession(app), app.codex().turn()]],
  ])("sessions are not joined when %s", async (_, write) => {
    const app = createTestApplication();
    write(app);
    expect((await getReport(app, "join")).modelled.always.joins).toBe(0);
  });
});
