import { describe, expect, test } from "vitest";
import { createSeededRandom } from "../../../daemon/base/statistics.ts";
import { computeTrialStatistics } from "../../../daemon/trials/claims.ts";
import { sampleLogNormal } from "../../support/history.ts";
import { SMALL_TASK } from "../../support/orchestrator.ts";
import { runCli } from "../../support/process.ts";
import { formatToday, repeatAction, startTrial } from "../../support/tuning.ts";

describe("claims", () => {
  test("a real saving is claimed in the one permitted shape, with its interval and flipped routes", async () => {
    const { app, orchestrator } = await startTrial(30);
    expect((await app.api.claims()).summary).toBe("no measured saving to report: no trial has finished");
    const tasks = await repeatAction(20, () => orchestrator.run(SMALL_TASK));
    const flipped = tasks.filter(({ route }) => route === "append").length;
    const { claims } = await app.api.claims();
    expect(claims).toMatchObject([{ changeId: "c1", flippedRoutes: flipped, reason: null }]);
    const dates = formatToday(app);
    expect(claims[0].statement).toMatch(
      new RegExp(
        `^median cost per task fell from \\d+k to \\d+k, measured over 20 tasks before and 20 after, on ${dates} and ${dates} \\(95% interval of the saving: [\\d.]+% to [\\d.]+%; the change flipped ${flipped} routes\\)$`,
      ),
    );
    expect((await runCli(app.env, "claims")).stdout).toContain(claims[0].statement);
  });

  const buildTrialTasks = (cost, more = () => ({})) =>
    Array.from({ length: 20 }, (_, i) => ({
      cost: cost(i),
      lane: "a",
      model: "m",
      failed: false,
      flipped: true,
      routedAt: 0,
      finishedAt: 0,
      ...more(i),
    }));
  const buildTestFinding = (before, after, no = 1) =>
    computeTrialStatistics({ no, setting: "appendLimit", baseline: before }, after, [], () => "day");

  test.each([
    [(i) => ({ failed: i === 0 }), "more tasks failed than before (1 against 0)"],
    [(i) => ({ lane: i < 5 ? "b" : "a" }), "the lane a went from 100.0% to 75.0% of tasks"],
    [(i) => ({ model: i < 5 ? "n" : "m" }), "the model m went from 100.0% to 75.0% of tasks"],
    [(i) => ({ lane: i < 4 ? "b" : "a" }), null],
  ])("halving the cost is no claim where the two sides differ (%#)", (difference, reason) => {
    expect(
      buildTestFinding(
        buildTrialTasks((i) => 2000 + i),
        buildTrialTasks((i) => 1000 + i, difference),
      ).reason,
    ).toBe(reason);
  });

  test("of 1,000 trials of a change that does nothing, at most 5% claim a saving", () => {
    const next = createSeededRandom(1);
    const sampleCosts = () => buildTrialTasks(() => sampleLogNormal(next, 100_000, 1));
    const findings = Array.from({ length: 1000 }, (_, no) => buildTestFinding(sampleCosts(), sampleCosts(), no));
    const looksLikeOne = findings.filter(({ before, after }) => after.medianCost < 0.8 * before.medianCost);
    expect(looksLikeOne.length).toBeGreaterThan(200);
    expect(findings.filter(({ reason }) => reason === null).length).toBeLessThanOrEqual(50);
  });
});
