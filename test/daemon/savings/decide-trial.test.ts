import { expect, test } from "vitest";
import { createSeededRandom } from "../../../daemon/base/statistics.ts";
import { computeTrialVerdict } from "../../../daemon/savings/decide-trial.ts";
import { EFFECTS, simulateTrials } from "../../support/trial-simulation.ts";

const random = createSeededRandom(2);
const drawLogNormal = (deviation) =>
  Math.exp(deviation * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));
const samples = Array.from({ length: 500 }, () => {
  const requests = 60 * drawLogNormal(1);
  return {
    cost: 20_000 * requests * drawLogNormal(0.28),
    usd: 1,
    requests,
    prompts: requests / (10 * drawLogNormal(0.9)),
    failedTasks: 0,
  };
});

test("of 1,000 trials, at most 5% claim a change that does nothing, and at least 75% a saving of 20%", () => {
  expect(simulateTrials(samples, EFFECTS.none).claim).toBeLessThanOrEqual(0.05);
  expect(simulateTrials(samples, EFFECTS.saves20).claim).toBeGreaterThanOrEqual(0.75);
  expect(simulateTrials(samples, EFFECTS.addsRereads).claim).toBeLessThan(0.01);
  expect(simulateTrials(samples, EFFECTS.costs20).rollBack).toBeGreaterThan(0.95);
});

test("cheaper requests are no claim if each prompt costs more", () => {
  const control = samples.slice(0, 40);
  const treated = control.map((sample) => ({ ...sample, requests: 2 * sample.requests, cost: 1.1 * sample.cost }));
  expect(computeTrialVerdict(control, treated, { randomised: true, isControlComplete: false })).toMatchObject({
    outcome: "keep",
    reason: expect.stringContaining("cost per prompt was not lower"),
  });
});
