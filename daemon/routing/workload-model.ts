import { HOUR } from "../../proto/duration.ts";
import { mean, median, variance } from "../base/statistics.ts";
import type { GuessSettings } from "../model/session-context.ts";
import {
  type Arrival,
  addInitialTokens,
  type HitProbabilities,
  type IdleBand,
  type Observation,
  type Shape,
} from "../model/shape.ts";
import type { Overheads } from "./cost-model.ts";

export const MIN_SHAPES = 20;
export const WINDOW_SHAPES = 200;

/** Rolling windows, oldest first. Each of `tasks` is also in `all`, in place of its own turns. */
export interface ObservationWindows {
  lane: Observation[];
  project: { tasks: Observation[]; all: Observation[] };
  agent: { tasks: Observation[]; all: Observation[] };
}

/** The distribution of tasks, as fitted on the observation windows. */
export interface WorkloadModel {
  source: "lane" | "project" | "agent";
  /** How many observations the shapes come from. */
  samples: number;
  /** The shapes of tasks that follow on from earlier work, and of those that do not. */
  shapes: { related: Shape[]; unrelated: Shape[] };
  /** The distribution of the next task's relation and cache state. The remaining share has no candidate session. */
  arrivals: { related: boolean; warm: number; share: number }[];
  overheads: Overheads;
  hitProbabilities: HitProbabilities;
  latest: Observation;
}

export const DEFAULT_REREAD_TOKENS = 10_000;
/** Each prior counts as this many observations. */
const PRIOR_WEIGHT = 3;
const SMALLEST_WINDOW = 100_000;
const RECENT_STARTS = 20;

export const classifyIdleTime = ({ pause, lifetime }: Pick<Arrival, "pause" | "lifetime">): IdleBand =>
  pause === null ? "later" : pause < lifetime ? "withinLifetime" : pause < HOUR ? "withinHour" : "later";

/** null until some window holds enough shapes. Prefers measured tasks to turns, and the narrowest scope. */
export function fitWorkloadModel(
  priorHitProbabilities: HitProbabilities,
  windows: ObservationWindows,
  guesses: GuessSettings,
): WorkloadModel | null {
  const levels = [
    ["lane", windows.lane],
    ["project", windows.project.tasks],
    ["agent", windows.agent.tasks],
    ["project", windows.project.all],
    ["agent", windows.agent.all],
  ] as const;
  const [source, observations] = levels.find(([, window]) => window.length >= MIN_SHAPES) ?? [];
  const latest = windows.project.all.at(-1) ?? observations?.at(-1);
  if (!source || !observations || !latest) return null;

  const agentObservations = windows.agent.all;
  const fitHitProbability = (band: IdleBand) =>
    shrinkTowardPrior(
      agentObservations
        .filter((observation) => observation.warm !== null && classifyIdleTime(observation) === band)
        .map(({ warm }) => Number(warm)),
      priorHitProbabilities[band],
    );
  const hitProbabilities = {
    withinLifetime: fitHitProbability("withinLifetime"),
    withinHour: fitHitProbability("withinHour"),
    later: fitHitProbability("later"),
  };
  const overheads = estimateFreshSessionOverheads(windows.project.all, agentObservations, observations, guesses);
  const selectShapes = (related: boolean) => {
    const matching = observations.filter((observation) => observation.related === related);
    // A handoff's re-reading is the route's cost, not the task's.
    return (matching.length >= MIN_SHAPES ? matching : observations).map(({ shape, note }) =>
      note ? addInitialTokens(shape, -overheads.reread) : shape,
    );
  };
  const arrivals = [true, false].flatMap((related) =>
    Object.entries(hitProbabilities).map(([band, warm]) => {
      const matching = observations.filter(
        (observation) =>
          observation.pause !== null && observation.related === related && classifyIdleTime(observation) === band,
      );
      return { related, warm, share: matching.length / observations.length };
    }),
  );
  return {
    source,
    samples: observations.length,
    shapes: { related: selectShapes(true), unrelated: selectShapes(false) },
    arrivals: arrivals.filter(({ share }) => share > 0),
    overheads,
    hitProbabilities,
    latest,
  };
}

function estimateFreshSessionOverheads(
  projectObservations: Observation[],
  agentObservations: Observation[],
  observations: Observation[],
  guesses: GuessSettings,
): Overheads {
  const notes = agentObservations.map(({ note }) => note).filter((note) => note !== null);
  return {
    ...(estimateInitialPromptSize(projectObservations) ??
      estimateInitialPromptSize(agentObservations) ?? { start: guesses.guessStartTokens, shared: 0 }),
    note: shrinkTowardPrior(
      notes.map(({ tokens }) => tokens),
      guesses.guessNoteTokens,
    ),
    noteRequests: shrinkTowardPrior(
      notes.map(({ requests }) => requests),
      1,
    ),
    reread: estimateRereadTokens(observations),
    compactAt: estimateCompactionThreshold(agentObservations),
  };
}

/** The median first prompt of the latest new sessions, and its cached part. */
export function estimateInitialPromptSize(observations: Observation[]): Pick<Overheads, "start" | "shared"> | null {
  const starts = observations
    .map(({ start }) => start)
    .filter((start) => start !== null)
    .slice(-RECENT_STARTS);
  if (starts.length === 0) return null;
  const start = median(starts.map(({ tokens }) => tokens));
  return { start, shared: Math.min(start, mean(starts.map(({ shared }) => shared))) };
}

/** Ignores compactions well below the peak context, or below any model's window: they had another cause. */
export function estimateCompactionThreshold(observations: Observation[]): number {
  const peak = observations.reduce((highest, observation) => Math.max(highest, observation.peak), 0);
  const limits = observations
    .map(({ compactedAt }) => compactedAt ?? 0)
    .filter((at) => at > Math.max(0.85 * peak, SMALLEST_WINDOW));
  return limits.length > 0 ? median(limits) : Infinity;
}

/**
 * Re-reading appears as the extra growth of tasks that began with a note. Growth varies widely, so the estimate is
 * shrunk toward the default by its sampling variance.
 */
function estimateRereadTokens(observations: Observation[]): number {
  const listGrowth = (withNote: boolean) =>
    observations
      .filter((observation) => observation.related && (observation.note !== null) === withNote)
      .map(({ shape }) => shape.growth);
  const [handoffs, appends] = [listGrowth(true), listGrowth(false)];
  if (handoffs.length < 2 || appends.length < 2) return DEFAULT_REREAD_TOKENS;
  const pooledVariance =
    (variance(handoffs) * handoffs.length + variance(appends) * appends.length) / (handoffs.length + appends.length);
  const samplingVariance = pooledVariance * (1 / handoffs.length + 1 / appends.length);
  const evidenceWeight = DEFAULT_REREAD_TOKENS ** 2 / (DEFAULT_REREAD_TOKENS ** 2 + samplingVariance);
  return Math.max(0, DEFAULT_REREAD_TOKENS + evidenceWeight * (mean(handoffs) - mean(appends) - DEFAULT_REREAD_TOKENS));
}

function shrinkTowardPrior(values: number[], prior: number): number {
  return values.reduce((sum, value) => sum + value, prior * PRIOR_WEIGHT) / (values.length + PRIOR_WEIGHT);
}
