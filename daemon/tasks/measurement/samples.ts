import { sumBy } from "../../base/statistics.ts";
import { serializeGuessSettings } from "../../estimation/calibration.ts";
import type { PriceLookup } from "../../model/price.ts";
import type { Observation } from "../../model/shape.ts";
import type { TaskRecord } from "../../model/task-record.ts";
import { computeConformalScore, MAX_RANGE_SCORES } from "../../routing/range-calibration.ts";
import { WINDOW_TASKS } from "../../routing/ratio.ts";
import { buildWorkloadObservation } from "../../sessions/observation.ts";
import { compareByTime, isMainChain } from "../../sessions/requests.ts";
import type { Store } from "../../store/store.ts";
import type { CalibrationWindowKey } from "../../store/tables/tasks.ts";
import type { MeasurementContext } from "../context.ts";
import { findPrecedingRequest } from "./measure.ts";
import type { OwnedUsage } from "./owned-usage.ts";

/** Adds a finished task to the windows, or updates it there. Abandoned and unmeasured tasks are skipped. */
export function recordTrainingSample(
  { store, workloadModels }: MeasurementContext,
  task: TaskRecord,
  ownedUsage: OwnedUsage[],
  getPrice: PriceLookup,
): void {
  const { number, agent, cwd, lane, route, ratio, finishedAt, measured } = task;
  if (finishedAt === null || !route || !ratio || !measured || task.outcome === "abandoned") return;
  for (const key of [
    [agent, route, lane],
    [agent, route, null],
  ] satisfies CalibrationWindowKey[]) {
    const window = [
      ...store.tasks.getWindow(key).filter((sample) => sample.task !== number),
      { task: number, finishedAt, ratio, cost: measured.cost, guessSignature: serializeGuessSettings(task.settings) },
    ];
    window.sort((a, b) => a.finishedAt - b.finishedAt || a.task - b.task);
    store.tasks.putWindow(key, window.slice(-WINDOW_TASKS));
  }
  recordConformalScore(store, task, measured.cost);
  task.observation = buildTaskObservation(task, ownedUsage, getPrice, measured.cost);
  if (!task.observation) return;
  for (const scope of [{ agent }, { agent, cwd }, { agent, lane }])
    store.observations.put(scope, finishedAt, number, task.observation);
  workloadModels.invalidate("task");
}

function buildTaskObservation(
  task: TaskRecord,
  ownedUsage: OwnedUsage[],
  getPrice: PriceLookup,
  cost: number,
): Observation | null {
  const work = ownedUsage.filter((owned) => owned.role === "work");
  const requests = work.flatMap((owned) => owned.requests).sort(compareByTime);
  const first = requests.find(isMainChain);
  const compactions = work.flatMap((owned) => owned.compactions.filter(({ subagent }) => !subagent));
  const workObservation = buildWorkloadObservation(
    { requests, compactions },
    findPrecedingRequest(work, first),
    getPrice,
  );
  if (!workObservation || !first) return null;

  const noteRequests = ownedUsage.flatMap((owned) =>
    owned.role === "note" ? owned.requests.filter(({ at }) => at <= first.at) : [],
  );
  const tokens = sumBy(noteRequests, (request) => request.tokens.output);
  const note = workObservation.start && noteRequests.length > 0 ? { tokens, requests: noteRequests.length } : null;
  const start = workObservation.start && {
    ...workObservation.start,
    tokens: Math.max(workObservation.start.shared, workObservation.start.tokens - tokens),
  };
  return { ...workObservation, ...task.arrival, cost, note, start };
}

function recordConformalScore(
  { metadata }: Store,
  { number, agent, estimate, rangeMargin = 0 }: TaskRecord,
  cost: number,
): void {
  if (!estimate?.forecast) return;
  const scoresByAgent = metadata.get("rangeScores") ?? {};
  const scores = new Map(scoresByAgent[agent]).set(
    number,
    computeConformalScore(estimate.forecast, cost) + rangeMargin,
  );
  metadata.put("rangeScores", {
    ...scoresByAgent,
    [agent]: [...scores].sort(([a], [b]) => a - b).slice(-MAX_RANGE_SCORES),
  });
}
