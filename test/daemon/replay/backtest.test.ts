import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { simulateHistory } from "../../support/history.ts";
import { createVariedTurns } from "../../support/workload.ts";

describe("the backtest", () => {
  test("finds the look-ahead nearest to hindsight, and the range holding about four turns in five", async () => {
    const app = createTestApplication();
    await simulateHistory(app, { sessions: 30, turns: 12, shape: createVariedTurns(2) });
    const { turns, measured, modelled } = await app.api.backtest();
    const over = Object.fromEntries(modelled.policies.map(({ policy, overHindsight }) => [policy, overHindsight]));
    const { hindsight: _, lookahead, ...others } = over;
    expect([turns, measured.turns]).toEqual([360, 340]);
    expect(lookahead).toBeGreaterThan(0);
    expect(lookahead).toBeLessThan(Math.min(...Object.values(others)));
    expect(Math.abs(measured.rangeHeld - 0.8)).toBeLessThan(0.05);
    expect(measured.typicalError.p50GivenRequests).toBeLessThan(measured.typicalError.p50);
  });

  test("never estimates a turn with later data", async () => {
    const app = createTestApplication();
    await simulateHistory(app, { sessions: 6, turns: 8, shape: createVariedTurns(3) });
    const before = await app.api.backtest();
    const cut = new Date(app.clock.now()).toISOString();
    await simulateHistory(app, { sessions: 1, turns: 1, shape: () => ({ requests: 500 }) });
    expect(await app.api.backtest({ until: cut })).toEqual(before);
    // The one long turn is a miss, and changes no earlier verdict.
    const { measured } = await app.api.backtest();
    expect(Math.round(measured.rangeHeld * measured.turns)).toBe(
      Math.round(before.measured.rangeHeld * before.measured.turns),
    );
  });

  test("says so when there is too little to measure", async () => {
    const app = createTestApplication();
    expect(await app.api.backtest()).toMatchObject({
      turns: 0,
      measured: null,
      missing: expect.any(String),
      modelled: { policies: [] },
    });
  });
});
