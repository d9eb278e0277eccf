import type { Settings } from "../../proto/settings.ts";
import { resample } from "../base/statistics.ts";
import type { WaitRecord } from "../model/wait-record.ts";
import { replayEpisodes } from "../replay/replay.ts";
import { buildCurrentRoutingInput, type TaskEpisode } from "../replay/task-episodes.ts";
import { computePingAdvice } from "../routing/keep-warm.ts";
import { capLimitByWindow, selectCheapestRoute } from "../routing/route-choice.ts";

export interface ReplayInput {
  episodes: TaskEpisode[];
  /** Callers follow handoff advice, or have had none. */
  followsHandoffAdvice: boolean;
  /** Ended waits in which the caller did send pings. */
  waits: WaitRecord[];
}

export function computeModelledCost(
  { episodes, followsHandoffAdvice, waits }: ReplayInput,
  settings: Settings,
): number {
  // To the cost model, a handoff in mid-task is a compaction that comes sooner.
  const applyHandoffLimit = (episode: TaskEpisode) => {
    const compactAt = Math.min(
      episode.costParameters.compactAt,
      capLimitByWindow(settings.handoffLimit, episode.window),
    );
    return { ...episode, costParameters: { ...episode.costParameters, compactAt } };
  };
  const steps = replayEpisodes(followsHandoffAdvice ? episodes.map(applyHandoffLimit) : episodes, (episode, context) =>
    selectCheapestRoute(buildCurrentRoutingInput(episode, context, settings)),
  );
  let cost = 0;
  for (const step of steps) cost += step.cost;
  return waits.reduce((sum, wait) => sum + simulateKeepWarmCost(wait, settings.keepWarmLead * 1000), cost);
}

/** Replays a wait, with each ping as late as the caller's really was. */
function simulateKeepWarmCost({ since, endedAt, resumed, context, pings }: WaitRecord, leadMs: number): number {
  const { tokens, lifetime, weights } = context;
  const rewrite = (weights.writeWeight - weights.readWeight) * tokens;
  const delays = pings.flatMap(({ at, dueAt }) => (dueAt === null ? [] : [Math.max(0, at - dueAt)]));
  const pingCost = Math.max(
    weights.readWeight * tokens,
    Math.min(...pings.map(({ cost }) => cost), 2 * weights.readWeight * tokens),
  );
  const pingCosts: number[] = [];
  let cachedAt = since - (context.pause ?? lifetime);
  for (;;) {
    const next = computePingAdvice({ ...context, pause: 0 }, pingCosts, leadMs);
    if (next.advice === "stop") break;
    const at = Math.max(since, cachedAt + next.dueIn) + (delays[pingCosts.length % delays.length] ?? 0);
    if (at >= (endedAt ?? since)) break;
    pingCosts.push(at - cachedAt < lifetime ? pingCost : pingCost + rewrite);
    cachedAt = at;
  }
  const returnsCold = resumed && (endedAt ?? since) - cachedAt >= lifetime;
  return pingCosts.reduce((sum, cost) => sum + cost, returnsCold ? rewrite : 0);
}

/** A bootstrap sample: each episode's shape, and each wait, is replaced by one drawn at random. */
export function resampleReplayInput(input: ReplayInput, random: () => number): ReplayInput {
  const drawn = resample(input.episodes, random);
  return {
    ...input,
    episodes: input.episodes.map((episode, index) => ({
      ...episode,
      observation: { ...episode.observation, shape: (drawn[index] ?? episode).observation.shape },
    })),
    waits: resample(input.waits, random),
  };
}
