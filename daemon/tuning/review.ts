import { DAY } from "../../proto/duration.ts";
import { formatCount, formatPercent } from "../../proto/format.ts";
import type { Settings } from "../../proto/settings.ts";
import { createSeededRandom, minBy } from "../base/statistics.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { listRecentTrainingSamples } from "../estimation/training-samples.ts";
import type { ChangeRecord } from "../model/change-record.ts";
import type { TaskRecord } from "../model/task-record.ts";
import { convertTasksToEpisodes } from "../replay/task-episodes.ts";
import type { ReadContext } from "../store/context.ts";
import { type Adjustment, listCandidateAdjustments } from "./adjustments.ts";
import { computeModelledCost, type ReplayInput, resampleReplayInput } from "./modelled-cost.ts";

const REPLAYED_TASKS = 300;
const MIN_GAIN = 0.01;
const RESAMPLES = 40;
const MIN_PASS_SHARE = 0.9;
/** About half of all trials are rolled back by chance, so a rolled-back adjustment is blocked only temporarily. */
const BLOCK_PERIOD = { ms: 27 * DAY, tasks: 40 };

export type ReviewResult =
  { adjustment: Adjustment; gain: number; reason: string } | { adjustment: null; reason: string };

export const describeAdjustment = ({ setting, before, after }: Adjustment): string =>
  `${setting} ${before} -> ${after}`;

/**
 * Replays recent tasks and waits under each adjustment, and picks the best that holds under resampling.
 */
export function findBestSettingAdjustment(context: EstimationContext, settings: Settings): ReviewResult {
  const tasks = listRecentTrainingSamples(context, REPLAYED_TASKS);
  const input = buildReplayInput(context, tasks);
  const computeGain = (
    sample: ReplayInput,
    { setting, after }: Adjustment,
    base = computeModelledCost(sample, settings),
  ) => 1 - computeModelledCost(sample, { ...settings, [setting]: after }) / base;

  const base = computeModelledCost(input, settings);
  const scored: { adjustment: Adjustment; gain: number }[] = [];
  for (const adjustment of listCandidateAdjustments(settings)) {
    scored.push({ adjustment, gain: computeGain(input, adjustment, base) });
  }

  const replayed = `replaying ${formatCount(input.episodes.length, "task")} and ${formatCount(input.waits.length, "wait")}`;
  const refusals: string[] = [];
  let remaining = scored.filter(({ gain }) => gain >= MIN_GAIN);
  for (let best = selectHighestGain(remaining); best; best = selectHighestGain(remaining)) {
    const { adjustment: candidate, gain } = best;
    const gainText = `${describeAdjustment(candidate)} has a modelled gain of ${formatPercent(gain)}`;
    // Each setting is tested once: trying its other values until one passes would defeat the resampling.
    remaining = remaining.filter((other) => other.adjustment.setting !== candidate.setting);
    const blockingChange = context.store.tuning
      .listChanges()
      .find((change) => blocksAdjustment(context, change, candidate));
    if (blockingChange) {
      refusals.push(`${gainText}, but c${blockingChange.number} moved it that way and was rolled back`);
      continue;
    }
    const random = createSeededRandom(tasks[0]?.number ?? 0);
    let passCount = 0;
    for (let round = 0; round < RESAMPLES; round++) {
      if (computeGain(resampleReplayInput(input, random), candidate) > 0) passCount++;
    }
    const resampleSummary = `it held in ${passCount} of ${RESAMPLES} resamples`;
    if (passCount >= RESAMPLES * MIN_PASS_SHARE)
      return { adjustment: candidate, gain, reason: `${replayed}, ${gainText}, and ${resampleSummary}` };
    refusals.push(`${gainText}, but ${resampleSummary}, and ${RESAMPLES * MIN_PASS_SHARE} are needed`);
  }
  const bestOverall = selectHighestGain(scored);
  const smallGainReason =
    bestOverall && bestOverall.gain > 0
      ? `the best move, ${describeAdjustment(bestOverall.adjustment)}, has a modelled gain of only ${formatPercent(bestOverall.gain)}, and 1% is needed`
      : "no move has any modelled gain";
  return { adjustment: null, reason: `${replayed}, ${refusals.join("; ") || smallGainReason}` };
}

/** Of adjustments with equal gain, the first is the smallest. */
const selectHighestGain = <T extends { gain: number }>(scored: T[]) => minBy(scored, ({ gain }) => -gain);

function blocksAdjustment(context: ReadContext, change: ChangeRecord, adjustment: Adjustment): boolean {
  const sameWay =
    change.setting === adjustment.setting && change.after > change.before === adjustment.after > adjustment.before;
  if (!sameWay || change.state !== "rolledBack") return false;
  const isManual = !change.finding || change.finding.after.medianCost <= change.finding.before.medianCost;
  // A manual rollback blocks the adjustment until the user changes the setting.
  if (isManual) return !change.overridden;
  const since = listRecentTrainingSamples(context, BLOCK_PERIOD.tasks, change.stateAfterTask).length;
  return context.now - change.stateAt < BLOCK_PERIOD.ms || since < BLOCK_PERIOD.tasks;
}

export function buildReplayInput(context: EstimationContext, tasks: TaskRecord[]): ReplayInput {
  const since = tasks.at(-1)?.routedAt ?? 0;
  const ignored = tasks.filter(({ advice }) => advice.some(({ kind }) => kind === "handoff")).length;
  return {
    episodes: convertTasksToEpisodes(context, tasks),
    followsHandoffAdvice: ignored <= tasks.filter(({ handoffCount }) => handoffCount > 0).length,
    waits: [...context.store.waits.list()].filter(
      (wait) => wait.endedAt !== null && wait.endedAt >= since && wait.pings.length > 0,
    ),
  };
}
