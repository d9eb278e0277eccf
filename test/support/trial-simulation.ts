import { createSeededRandom } from "../../daemon/base/statistics.ts";
import { computeTrialVerdict } from "../../daemon/savings/decide-trial.ts";

const scaleCost = (factor) => (sample) => ({ ...sample, cost: sample.cost * factor });

/** What each kind of change does to a treated session. */
export const EFFECTS = {
  none: scaleCost(1),
  saves20: scaleCost(0.8),
  costs20: scaleCost(1.2),
  /** 30% more requests, each at 40% of the mean cost. Re-reads are not counted as requests, but other additions are. */
  addsRereads: scaleCost(1.12),
  addsOtherCheapRequests: (sample) => ({ ...sample, requests: 1.3 * sample.requests, cost: 1.12 * sample.cost }),
};

/** The share of trials that end in each outcome, when both arms are drawn from `samples`. */
export function simulateTrials(samples, effect, trialCount = 1000) {
  const random = createSeededRandom(1);
  const drawArm = () => Array.from({ length: 40 }, () => samples[Math.floor(random() * samples.length)]);
  const counts = { claim: 0, keep: 0, rollBack: 0 };
  for (let index = 0; index < trialCount; index++)
    counts[
      computeTrialVerdict(drawArm(), drawArm().map(effect), { randomised: true, isControlComplete: false }).outcome
    ]++;
  return Object.fromEntries(Object.entries(counts).map(([outcome, count]) => [outcome, count / trialCount]));
}
