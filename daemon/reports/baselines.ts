import { DAY } from "../../proto/duration.ts";
import type { Baselines } from "../../proto/reports.ts";
import type { Measured } from "../../proto/task.ts";
import { createSeededRandom, quantile, resample, roundFloatError, sortAscending } from "../base/statistics.ts";
import { UsageAccumulator } from "../pricing/cost.ts";
import type { ReadContext } from "../store/context.ts";
import type { Selection } from "./fold/selection.ts";
import type { Fold } from "./fold/trace.ts";

const RATE_DAYS = { least: 3, most: 28 };
const PROJECTED_DAYS = 30;
const RESAMPLES = 200;

/** Each lane's typical task, and the projected cost of the next 30 days. */
export function createBaselinesFold(
  context: ReadContext,
  selection: Selection,
): Fold<Pick<Baselines, "measured" | "modelled">> {
  const end = Math.min(selection.window.until, context.now + 1);
  const createDailyTotals = () => Array.from({ length: RATE_DAYS.most }, () => new UsageAccumulator());
  const dailyTotals = createDailyTotals();
  const lanes = new Map<string | null, UsageAccumulator[]>();
  let firstAt = Infinity;
  return {
    add({ steps }) {
      for (const { counted, row, price, owner } of steps) {
        if (!counted) continue;
        firstAt = Math.min(firstAt, row.at);
        const daysBack = Math.ceil((end - row.at) / DAY) - 1;
        if (!dailyTotals[daysBack]) continue;
        for (const days of [dailyTotals, lanes.getOrInsertComputed(owner?.lane ?? null, createDailyTotals)])
          days[daysBack]?.add(row, price);
      }
    },
    finish() {
      // A partial day would understate the daily rate.
      const fromDays = Math.max(0, Math.min(RATE_DAYS.most, Math.floor((end - firstAt) / DAY)));
      const missing =
        lanes.size === 0
          ? `there was no request in the window's last ${RATE_DAYS.most} days`
          : fromDays < RATE_DAYS.least
            ? `a spend rate needs ${RATE_DAYS.least} days of requests`
            : null;
      const projected = missing
        ? []
        : Array.from(lanes, ([lane, days]) => ({ lane, ...forecastMonthlySpend(days.slice(0, fromDays)) }));
      return {
        measured: { lanes: summarizeTasksByLane(context, selection) },
        modelled: {
          fromDays,
          forDays: PROJECTED_DAYS,
          total: missing ? null : forecastMonthlySpend(dailyTotals.slice(0, fromDays)),
          lanes: projected.sort((a, b) => b.cost.p50 - a.cost.p50),
          missing,
        },
      };
    },
  };
}

/** Resamples the past days and then draws the future ones, so the range covers both sources of uncertainty. */
function forecastMonthlySpend(accumulators: UsageAccumulator[]) {
  const days = accumulators.map((accumulator) => accumulator.toUsage());
  const bootstrapSpendQuantiles = (amounts: number[]) => {
    const random = createSeededRandom(1);
    const sums = Array.from({ length: RESAMPLES }, () => {
      const sampledDays = resample(amounts, random);
      let sum = 0;
      for (let day = 0; day < PROJECTED_DAYS; day++) sum += sampledDays[Math.floor(random() * sampledDays.length)] ?? 0;
      return sum;
    });
    const getQuantile = (p: number) => roundFloatError(quantile(sortAscending(sums), p));
    return { p10: getQuantile(0.1), p50: getQuantile(0.5), p90: getQuantile(0.9) };
  };
  const dollars = days.flatMap(({ usd }) => usd ?? []);
  return {
    cost: bootstrapSpendQuantiles(days.map(({ cost }) => cost)),
    usd: dollars.length === days.length ? bootstrapSpendQuantiles(dollars) : null,
  };
}

/** A task is never split, so it is selected by when it was opened. */
function summarizeTasksByLane({ store }: ReadContext, selection: Selection): Baselines["measured"]["lanes"] {
  const lanes = new Map<string, Measured[]>();
  for (const task of store.tasks.listNewest()) {
    const { measured, state, outcome, agent, cwd, routedAt } = task;
    if (!measured || state !== "measured" || outcome === "abandoned" || !selection.isInTimeWindow(routedAt)) continue;
    const { lane = task.lane, label = task.label, task: taskId = task.id } = selection.filter;
    const isSelected = lane === task.lane && label === task.label && taskId === task.id;
    if (selection.matchesScope(agent, cwd) && isSelected && selection.isModelSelected(measured.model))
      lanes.getOrInsertComputed(task.lane, () => []).push(measured);
  }
  const rows = Array.from(lanes, ([lane, tasks]) => {
    const computeMedianAndP90 = (field: "cost" | "requests" | "minutes") => {
      const sorted = sortAscending(tasks.map((task) => task[field]));
      return { median: roundFloatError(quantile(sorted, 0.5)), p90: roundFloatError(quantile(sorted, 0.9)) };
    };
    return {
      lane,
      tasks: tasks.length,
      cost: computeMedianAndP90("cost"),
      requests: computeMedianAndP90("requests"),
      minutes: computeMedianAndP90("minutes"),
    };
  });
  return rows.sort((a, b) => b.tasks - a.tasks);
}
