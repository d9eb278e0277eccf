import { formatCount, formatPercent } from "../../proto/format.ts";
import type { ArmSummary, Trial } from "../../proto/savings.ts";
import { mean, roundFloatError, sumBy, variance } from "../base/statistics.ts";
import type { SessionSample } from "../model/agent-change.ts";

export interface TrialDecision extends Pick<Trial, "sessions" | "needed" | "arms" | "difference" | "reason"> {
  outcome: "undecided" | "claim" | "keep" | "rollBack";
}

/** The sessions in each arm at which the data is looked at. */
export const LOOKS = [20, 40] as const;
/** Each look has a 95% interval. Together the two claim a saving that does not exist in at most 4.2% of trials. */
const Z_PER_LOOK = 1.96;

/** Each arm must be in an order that does not depend on cost. `isControlComplete`: no more control sessions can come. */
export function computeTrialVerdict(
  control: SessionSample[],
  treated: SessionSample[],
  { randomised, isControlComplete }: { randomised: boolean; isControlComplete: boolean },
): TrialDecision {
  const [firstLook, lastLook] = LOOKS;
  let pending = "";
  let difference: Trial["difference"] = null;
  for (const needed of LOOKS) {
    const arms = [control.slice(0, needed), treated.slice(0, needed)] as const;
    const progress = {
      sessions: { control: arms[0].length, treated: arms[1].length },
      needed,
      arms: summarizeArms(...arms),
    };
    if (isControlComplete && control.length < firstLook) {
      const reason = `only ${formatCount(control.length, "earlier session")} to compare with, and a measurement needs ${firstLook}`;
      return { ...progress, difference, outcome: treated.length < firstLook ? "undecided" : "keep", reason };
    }
    if (treated.length < needed || (control.length < needed && !isControlComplete)) {
      const reason = `${pending}${arms[0].length} control and ${arms[1].length} treated sessions measured, of ${needed} each`;
      return { ...progress, difference, outcome: "undecided", reason };
    }
    difference = estimateSavedShare(...arms, ({ cost, requests }) => cost / requests);
    const buildDecision = (outcome: TrialDecision["outcome"], reason: string) => ({
      ...progress,
      difference,
      outcome,
      reason,
    });
    const differenceText = `${formatPercent(Math.abs(difference.share))} ${difference.share < 0 ? "higher" : "lower"}`;
    if (difference.high < 0) return buildDecision("rollBack", `cost per request was ${differenceText}`);
    const objection = difference.low > 0 ? describePerPromptCostProblem(...arms) : "its interval includes zero";
    if (objection === null) return buildDecision("claim", `cost per request was ${differenceText}`);
    pending = `cost per request was ${differenceText}, but ${objection}`;
    // Without randomisation, a difference inside its interval is as likely to come from the work as from the setting.
    if (needed === lastLook) return buildDecision(difference.share < 0 && randomised ? "rollBack" : "keep", pending);
    pending += "; ";
  }
  throw new RangeError("the last look always decides");
}

/** Extra cheap requests lower the cost per request with no saving, but they add no prompt. */
const describePerPromptCostProblem = (control: SessionSample[], treated: SessionSample[]) =>
  estimateSavedShare(control, treated, ({ cost, prompts }) => cost / prompts).share > 0
    ? null
    : "cost per prompt was not lower";

/** The share by which the treated geometric mean is lower, with Welch's interval. */
function estimateSavedShare(
  control: SessionSample[],
  treated: SessionSample[],
  getValue: (sample: SessionSample) => number,
) {
  const [a = [], b = []] = [control, treated].map((samples) => samples.map((sample) => Math.log(getValue(sample))));
  const [varianceA, varianceB] = [variance(a) / a.length, variance(b) / b.length];
  const degrees =
    (varianceA + varianceB) ** 2 / (varianceA ** 2 / (a.length - 1) + varianceB ** 2 / (b.length - 1)) || Infinity;
  // The first term of the expansion of Student's quantile, which is within 0.5% from 19 degrees of freedom.
  const margin = (Z_PER_LOOK + (Z_PER_LOOK ** 3 + Z_PER_LOOK) / (4 * degrees)) * Math.sqrt(varianceA + varianceB);
  const toShare = (logRatio: number) => Number((1 - Math.exp(logRatio)).toFixed(4));
  const logRatio = mean(b) - mean(a);
  return { share: toShare(logRatio), low: toShare(logRatio + margin), high: toShare(logRatio - margin) };
}

function summarizeArms(control: SessionSample[], treated: SessionSample[]): Trial["arms"] {
  const summarizeArm = (samples: SessionSample[]): ArmSummary => {
    const getGeometricMean = (getValue: (sample: SessionSample) => number) =>
      Number(Math.exp(mean(samples.map((sample) => Math.log(getValue(sample))))).toFixed(1));
    return {
      costPerRequest: getGeometricMean(({ cost, requests }) => cost / requests),
      costPerPrompt: getGeometricMean(({ cost, prompts }) => cost / prompts),
      requestsPerPrompt: getGeometricMean(({ requests, prompts }) => requests / prompts),
      failedTasks: sumBy(samples, ({ failedTasks }) => failedTasks),
      usd: roundFloatError(sumBy(samples, ({ usd }) => usd)),
    };
  };
  return control.length > 0 && treated.length > 0
    ? { control: summarizeArm(control), treated: summarizeArm(treated) }
    : null;
}

/** What treated sessions would have cost without a saving of `share`, less what they did cost. */
export const computeSavedUsd = (treated: SessionSample[], share: number): number =>
  (sumBy(treated, ({ usd }) => usd) * share) / (1 - share);
