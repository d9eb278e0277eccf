import { formatUsd } from "../../proto/format.ts";
import type { Route } from "../../proto/route.ts";
import type { Savings, Trial } from "../../proto/savings.ts";
import { toIsoString } from "../base/clock.ts";
import { minBy, roundFloatError, sumBy } from "../base/statistics.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { listRecentTrainingSamples } from "../estimation/training-samples.ts";
import type { AgentChange, AgentChangePart } from "../model/agent-change.ts";
import { describeSettingEdit } from "../optimize/advice.ts";
import { replayEpisodes } from "../replay/replay.ts";
import type { TaskEpisode } from "../replay/task-episodes.ts";
import { convertTasksToEpisodes } from "../replay/task-episodes.ts";
import type { ReadContext } from "../store/context.ts";
import { buildSavingClaimsReport } from "../trials/claims.ts";
import { LOOKS } from "./decide-trial.ts";
import { summarizeHeldPrompts } from "./held-prompts.ts";

const MAX_ROUTED_TASKS = 1000;

export function buildSavingsReport(context: EstimationContext): Savings {
  const trials = context.store.agentChanges
    .list()
    .flatMap((change) => change.parts.map((part) => toTrialResponse(change, part)));
  const tuning = buildSavingClaimsReport(context.store.tuning.listChanges());
  const measuredUsd = sumClaimedUsd(context);
  const summary =
    measuredUsd !== null
      ? `reckon has saved ${formatUsd(measuredUsd)} in the sessions that its trials measured`
      : tuning.claims.length > 0
        ? tuning.summary
        : `no measured saving to report: ${minBy(trials, ({ state, sessions }) => (state === "trial" ? -1 - sessions.control : 0))?.reason ?? 'no change has been applied; "reckon optimize" lists those worth trying'}`;
  return {
    summary,
    measuredUsd,
    trials,
    tuning,
    heldPrompts: summarizeHeldPrompts(context),
    modelled: { routing: estimateRoutingSaving(context) },
  };
}

export function sumClaimedUsd({ store }: ReadContext): number | null {
  const claimed = store.agentChanges.list().flatMap(({ parts }) => parts.flatMap(({ result }) => result?.saving ?? []));
  return claimed.length > 0 ? roundFloatError(sumBy(claimed, ({ usd }) => usd)) : null;
}

function toTrialResponse({ number, agent, at, expectsArms }: AgentChange, part: AgentChangePart): Trial {
  const { setting, state, result } = part;
  const emptyResult = {
    randomised: expectsArms && setting === "compactAt",
    sessions: { control: 0, treated: 0 },
    needed: LOOKS[0],
    arms: null,
    difference: null,
    saving: null,
    reason: "no session measured",
  };
  const view = {
    changeId: `c${number}`,
    agent,
    setting,
    change: describeSettingEdit(part),
    at: toIsoString(at),
    state,
    ...(result ?? emptyResult),
  };
  const isManualRollback = state === "rolledBack" && (view.difference?.share ?? 0) >= 0;
  return isManualRollback ? { ...view, reason: `rolled back by hand; ${view.reason}` } : view;
}

/** The routes really taken and two fixed rules, all through the same cost model. */
function estimateRoutingSaving(context: EstimationContext): Savings["modelled"]["routing"] {
  const tasks = listRecentTrainingSamples(context, MAX_ROUTED_TASKS);
  const episodes = convertTasksToEpisodes(context, tasks);
  const routes = tasks.toReversed().flatMap(({ observation, route }) => (observation ? (route ?? "handoff") : []));
  const routesByEpisode = new Map(episodes.map((episode, index) => [episode, routes[index] ?? "handoff"]));
  const computePolicyUsd = (chooseRoute: (episode: TaskEpisode) => Route) =>
    sumBy([...replayEpisodes(episodes, (episode) => ({ route: chooseRoute(episode) }))], ({ usd }) => usd ?? 0);
  const actualUsd = computePolicyUsd((episode) => routesByEpisode.get(episode) ?? "handoff");
  if (actualUsd === 0) return null;
  const getSavedUsd = (route: Route) => Number((computePolicyUsd(() => route) - actualUsd).toFixed(4));
  return {
    tasks: episodes.length,
    againstAlwaysFreshUsd: getSavedUsd("handoff"),
    againstAlwaysAppendUsd: getSavedUsd("append"),
  };
}
