import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

describe("the ratio", () => {
  /** A fresh task, whose raw estimate is 65,000, that costs `ratio` times that. */
  async function runFreshTask(app, ratio, { outcome, ...request } = {}) {
    const { taskId, sessionId } = await app.route({ sessions: [], ...request });
    app.claude({ id: sessionId }).turn({ input: 65_000 * ratio - 500 });
    return app.api.finish(taskId, { outcome });
  }
  const getHandoffEstimate = async (app, request) =>
    (await app.route({ sessions: [], dryRun: true, ...request })).estimates.handoff;

  test("a lane uses its own window from 5 tasks, all lanes' before that, and raw before that", async () => {
    const app = createTestApplication();
    for (const ratio of [1, 2, 3, 4]) await runFreshTask(app, ratio, { lane: "big" });
    expect(await getHandoffEstimate(app, { lane: "big" })).toMatchObject({
      ratio: null,
      samples: 4,
      calibrated: 65_000,
    });
    await runFreshTask(app, 0.5, { lane: "small" });
    expect(await getHandoffEstimate(app, { lane: "big" })).toMatchObject({ ratio: 2, samples: 5, calibrated: 130_000 });
    // Taken against raw, though the answer was scaled.
    expect((await runFreshTask(app, 9, { lane: "big" })).ratio).toBe(9);
    await app.restart();
    expect(await getHandoffEstimate(app, { lane: "big" })).toMatchObject({ ratio: 3, samples: 5 });
    expect(await getHandoffEstimate(app, { lane: "small" })).toMatchObject({ ratio: 2.5, samples: 6 });
    expect(await getHandoffEstimate(app, { lane: "big", agent: "codex" })).toMatchObject({ ratio: null, samples: 0 });
  });

  test("the window holds 20 tasks, failed ones included and abandoned ones excluded", async () => {
    const app = createTestApplication();
    for (let i = 0; i < 20; i++) await runFreshTask(app, 5);
    for (let i = 0; i < 11; i++) await runFreshTask(app, 1, { outcome: "failed" });
    for (let i = 0; i < 11; i++) await runFreshTask(app, 7, { outcome: "abandoned" });
    expect(await getHandoffEstimate(app)).toMatchObject({ ratio: 1, samples: 20 });
  });
});
