import { runInTransaction } from "../store/context.ts";
import type { LifecycleContext, TaskContext } from "./context.ts";
import { remeasureStaleTasks } from "./measurement/remeasure.ts";
/** Runs `work` in a transaction in which every task has first been measured on the latest committed lines. */
export function remeasureAndRunInTransaction<Result>(
  context: TaskContext,
  work: (context: LifecycleContext) => Result,
): Result {
  return runInTransaction(context, (writeContext) => {
    remeasureStaleTasks(writeContext);
    return work(writeContext);
  });
}

/** Measures the tasks whose sessions have new lines. With none, it takes no write lock. */
export function remeasureTasksIfStale(context: TaskContext): void {
  if (context.store.tasks.hasStaleThreads()) remeasureAndRunInTransaction(context, () => {});
}
