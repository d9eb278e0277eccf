import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { mapShapeFields } from "../../../daemon/model/shape.ts";
import { computeOptimalCost, replayEpisodes } from "../../../daemon/replay/replay.ts";
import { simulateTaskCost } from "../../../daemon/routing/cost-model.ts";
import { createTestApplication } from "../../support/application.ts";
import { simulateHistory, simulateTurn } from "../../support/history.ts";

describe("the cost model", () => {
  const costParameters = {
    readWeight: 0.1,
    writeWeight: 1.25,
    outputWeight: 5,
    usdPerUnit: null,
    start: 20_000,
    shared: 0,
    note: 4000,
    noteRequests: 1,
    reread: 10_000,
    compactAt: 150_000,
  };
  const buildShape = (requests, growth) => ({
    ...mapShapeFields(() => 0),
    requests,
    allRequests: requests,
    growth,
    carried: (requests * growth) / 2,
  });

  test("charges for a compaction during a task, and then for the smaller context", () => {
    expect(simulateTaskCost(buildShape(10, 20_000), 100_000, costParameters)).toEqual({
      cost: 110_000 + 25_000,
      context: 120_000,
    });
    // Half way, the context falls from 150,000 to 34,000: a read, a summary, and a new prefix.
    const { cost, context } = simulateTaskCost(buildShape(10, 20_000), 140_000, costParameters);
    expect(cost).toBeCloseTo(150_000 - 58_000 + 25_000 + (15_000 + 20_000 + 39_100));
    expect(context).toBe(44_000);
  });

  test("reproduces a turn's measured cost", async () => {
    const app = createTestApplication();
    await simulateHistory(app, { sessions: 5, turns: 5 });
    const session = simulateTurn(app.claude());
    const { taskId, estimates } = await app.route({ sessions: [session.id] });
    simulateTurn(session);
    expect(estimates.append.forecast.p50 / (await app.api.finish(taskId)).measured.cost).toBeCloseTo(1, 1);
  });

  test("the optimal cost is the minimum over all sequences of routes", async () => {
    const task = fc.tuple(
      fc.integer({ min: 1, max: 40 }),
      fc.integer({ min: 0, max: 90_000 }),
      fc.boolean(),
      fc.boolean(),
    );
    await fc.assert(
      fc.property(fc.array(task, { minLength: 1, maxLength: 7 }), (tasks) => {
        const episodes = tasks.map(([requests, growth, related, warm], index) => ({
          at: index,
          chain: 0,
          initialContext: null,
          warm,
          costParameters,
          observation: { related, shape: buildShape(requests, growth) },
        }));
        const sumCosts = (routes) =>
          [...replayEpisodes(episodes, ({ at }) => ({ route: routes & (1 << at) ? "append" : "handoff" }))].reduce(
            (sum, { cost }) => sum + cost,
            0,
          );
        expect(computeOptimalCost(episodes)).toBeCloseTo(
          Math.min(...Array.from({ length: 2 ** tasks.length }, (_, routes) => sumCosts(routes))),
          3,
        );
      }),
    );
  });
});
