import type { Agent } from "../../proto/fields.ts";
import type { Env } from "../../proto/home.ts";
import type { CostControls } from "../agents/adapter.ts";
import { sumBy } from "../base/statistics.ts";
import type { ReadContext } from "../store/context.ts";
import type { AdvicePlan } from "./advice.ts";
import { computeAdviceAndEdits } from "./advice.ts";
import type { ThreadInForce } from "./agent-replay.ts";

export interface ModelThread extends ThreadInForce {
  modelReference: string | null;
  /** The `modelReference` of its root session. */
  sessionModelReference: string | null;
  /** Its largest prompt on that model. */
  peakPrompt: number;
}

/**
 * For an agent whose threshold is set per model. Returns at most one plan: that of the most expensive model that has an
 * edit. If no model has one, it is that of the most expensive model, whose `reason` says why.
 */
export function computePerModelAdvice(
  context: ReadContext,
  env: Env,
  agent: Agent,
  controls: CostControls,
  threads: ModelThread[],
): AdvicePlan[] {
  const sumUsd = (group: ModelThread[]) => sumBy(group, ({ history }) => history.measuredUsd);
  // A trial samples root sessions by model, so it cannot measure a subagent on a model other than its session's.
  const measurable = threads.filter((thread) => thread.modelReference === thread.sessionModelReference);
  const groups = [...Map.groupBy(measurable, ({ modelReference }) => modelReference)];
  const plans: AdvicePlan[] = [];
  for (const [model, group] of groups.sort(([, a], [, b]) => sumUsd(b) - sumUsd(a))) {
    const plan = computeAdviceAndEdits(context, env, agent, controls, capThresholdAtObservedPeak(group), model);
    if (plan.edits.length > 0) return [plan];
    plans.push(plan);
  }
  return plans.slice(0, 1);
}

/** The agent may assume another window than the price list has, so no threshold above what was observed is advised. */
function capThresholdAtObservedPeak(threads: ModelThread[]): ThreadInForce[] {
  const peak = threads.reduce((highest, { peakPrompt }) => Math.max(highest, peakPrompt), 0);
  const maxThreshold = threads.some(({ history }) => history.compactions.length > 0)
    ? peak
    : threads.reduce((highest, thread) => Math.max(highest, thread.maxThreshold), peak);
  return threads.map((thread) => ({ ...thread, maxThreshold }));
}
