import { formatCompact, formatCount, formatRatio } from "../../proto/format.ts";
import type { Estimate } from "../../proto/route.ts";
import { sumBy } from "../base/statistics.ts";
import { MIN_TASKS } from "./ratio.ts";
import type { WorkloadModel } from "./workload-model.ts";

/** `append ~126k vs handoff ~101k (measured: 5 tasks, append x2)` */
export function formatRatioReason(append: Estimate, handoff: Estimate): string {
  const figures = `append ~${formatCompact(append.calibrated)} vs handoff ~${formatCompact(handoff.calibrated)}`;
  return `${figures} (${formatCalibrationEvidence({ append, handoff })})`;
}

type ExpectedCost = { now: number; later: number };

/** `append ~210k vs handoff ~180k (look-ahead on 120 shapes of this lane: this task ~95k vs ~130k, later ones …)` */
export function formatLookaheadReason(
  append: ExpectedCost,
  handoff: ExpectedCost,
  { samples, source }: WorkloadModel,
): string {
  const formatPair = (part: keyof ExpectedCost) =>
    `~${formatCompact(append[part])} vs ~${formatCompact(handoff[part])}`;
  const formatTotal = ({ now, later }: ExpectedCost) => `~${formatCompact(Math.round(now + later))}`;
  const parts = `this task ${formatPair("now")}, later ones ${formatPair("later")}`;
  return `append ${formatTotal(append)} vs handoff ${formatTotal(handoff)} (look-ahead on ${samples} shapes of this ${source}: ${parts})`;
}

export function formatForcedHandoffReason(cause: string, handoff: Estimate): string {
  const { forecast } = handoff;
  if (forecast)
    return `${cause}: handoff ~${formatCompact(forecast.p50)} (forecast: ~${formatCompact(forecast.p10)} to ~${formatCompact(forecast.p90)})`;
  return `${cause}: handoff ~${formatCompact(handoff.calibrated)} (${formatCalibrationEvidence({ handoff })})`;
}

function formatCalibrationEvidence(estimates: Record<string, Estimate>): string {
  const scaled = Object.entries(estimates).flatMap(([route, { ratio, samples }]) =>
    ratio === null ? [] : [{ samples, text: `${route} ${formatRatio(ratio)}` }],
  );
  if (scaled.length === 0) return `raw estimate: under ${MIN_TASKS} measured tasks to scale it by`;
  const tasks = sumBy(scaled, ({ samples }) => samples);
  return `measured: ${formatCount(tasks, "task")}, ${scaled.map(({ text }) => text).join(", ")}`;
}
