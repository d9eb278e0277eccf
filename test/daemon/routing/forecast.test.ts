import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { simulateHistory, simulateTurn } from "../../support/history.ts";
import { createVariedTurns } from "../../support/workload.ts";

test("a forecast is a range in cost and dollars, narrower when told the length, and narrower as the task runs", async () => {
  const app = createTestApplication();
  await simulateHistory(app, { sessions: 12, turns: 5, model: "claude-opus-5", shape: createVariedTurns(1) });
  const session = simulateTurn(app.claude({ model: "claude-opus-5" }), { requests: 1 });
  const getSpread = ({ p10, p90 }) => p90 / p10;
  const { taskId, estimates } = await app.route({ sessions: [session.id] });
  const told = (await app.route({ sessions: [], expectedRequests: 30, dryRun: true })).estimates.handoff.forecast;
  for (const { forecast, forecastUsd } of [estimates.append, estimates.handoff]) {
    expect(forecast.p10 < forecast.p50 && forecast.p50 < forecast.p90).toBe(true);
    expect(forecastUsd.p50).toBeCloseTo((forecast.p50 * 5) / 1e6, 9);
  }
  expect(getSpread(told)).toBeLessThan(getSpread(estimates.handoff.forecast));
  expect(told.p10).toBeGreaterThan(estimates.handoff.forecast.p50);

  expect((await app.api.task(taskId)).forecast).toEqual(estimates.append.forecast);
  for (const requests of [12, 100]) {
    simulateTurn(session, { requests });
    const { forecast, measured } = await app.api.task(taskId);
    expect(forecast.p10).toBeGreaterThanOrEqual(Math.floor(measured.cost));
    expect(forecast.p90).toBeGreaterThan(measured.cost);
    if (requests === 12) expect(getSpread(forecast)).toBeLessThan(getSpread(estimates.append.forecast));
  }
  expect((await app.api.finish(taskId)).forecast).toBeNull();
});
