import type { TaskRecord } from "../model/task-record.ts";
import type { ReadContext } from "../store/context.ts";

/** At most `limit` training samples numbered above `afterTask`, newest first. */
export function listRecentTrainingSamples({ store }: ReadContext, limit: number, afterTask = 0): TaskRecord[] {
  const tasks: TaskRecord[] = [];
  for (const task of store.tasks.listNewest()) {
    if (task.number <= afterTask || (isTrainingSample(task) && tasks.push(task) === limit)) break;
  }
  return tasks;
}

/** Expired, unmeasured and abandoned tasks count in no review and no trial. */
export const isTrainingSample = (task: TaskRecord): boolean =>
  task.state === "measured" && task.outcome !== "abandoned" && (task.ratio ?? 0) > 0;
