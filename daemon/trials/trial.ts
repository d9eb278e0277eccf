import { DAY } from "../../proto/duration.ts";
import { median } from "../base/statistics.ts";
import { isTrainingSample } from "../estimation/training-samples.ts";
import type { ChangeRecord, TrialTask } from "../model/change-record.ts";
import type { RegimeChangeRecord } from "../model/regime.ts";
import { isOpen, type TaskRecord } from "../model/task-record.ts";
import { createScopeFilter, listRegimeChanges } from "../regimes/changes.ts";
import type { ReadContext } from "../store/context.ts";
import type { ReadonlyStore } from "../store/store.ts";

export const TRIAL_TASKS = 20;

/** With no daemon to expire it, a task that was never finished must not hold up a trial for ever. */
const MAX_OPEN_TASK_AGE_MS = 7 * DAY;

export const getMedianCost = (tasks: TrialTask[]): number => median(tasks.map(({ cost }) => cost));

export function toTrialTask(task: TaskRecord, change: Pick<ChangeRecord, "setting" | "before" | "after">): TrialTask {
  const { lane, routedAt, measured, observation } = task;
  const [low = 0, high = 0] = [change.before, change.after].sort((a, b) => a - b);
  const peak = observation?.peak ?? 0;
  // A peak between the two limits gets advice under only one. A lowered limit counts only if the advice was followed.
  const adviceFlipped = peak >= low && peak < high && (change.after > change.before || task.handoffCount > 0);
  return {
    cost: measured?.cost ?? 0,
    lane,
    model: measured?.model ?? "unknown",
    agent: task.agent,
    cwd: task.cwd,
    failed: task.outcome === "failed",
    flipped: change.setting === "handoffLimit" ? adviceFlipped : task.flipped,
    routedAt,
    finishedAt: task.finishedAt ?? routedAt,
  };
}

/**
 * The measured tasks among the first 20 routed under the new value. A running task keeps its slot, or short, cheap
 * tasks would be over-represented.
 */
export function listTrialTasks({ store, now }: ReadContext, change: ChangeRecord): TrialTask[] {
  const measured: TrialTask[] = [];
  let slotCount = 0;
  for (const task of store.tasks.listAfter(change.afterTask)) {
    if (change.state !== "trial" && task.number > change.stateAfterTask) break;
    if (task.settings[change.setting] !== change.after) continue;
    if (isTrainingSample(task)) measured.push(toTrialTask(task, change));
    const holdsSlot = isOpen(task) && now - task.routedAt < MAX_OPEN_TASK_AGE_MS;
    if ((isTrainingSample(task) || holdsSlot) && ++slotCount === TRIAL_TASKS) break;
  }
  return measured;
}

/** The changes of regime while these tasks ran, in their projects. */
export function listRegimeChangesDuring(store: ReadonlyStore, tasks: TrialTask[]): RegimeChangeRecord[] {
  const from = Math.min(...tasks.map(({ routedAt }) => routedAt));
  const to = Math.max(...tasks.map(({ finishedAt }) => finishedAt));
  return listRegimeChanges(store, createScopeFilter(tasks)).filter(({ at }) => at > from && at < to);
}
