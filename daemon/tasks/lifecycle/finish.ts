import { ReckonError } from "../../../proto/error.ts";
import type { FinishRequest } from "../../../proto/task.ts";
import { mapTokenKinds } from "../../model/price.ts";
import { listTaskSessions, OPEN_END, type TaskRecord } from "../../model/task-record.ts";
import { getDefaultLeaseMs } from "../../sessions/availability.ts";
import type { MeasurementContext } from "../context.ts";
import { listTaskUsageBySession } from "../measurement/owned-usage.ts";
import { remeasureAndSaveTask } from "../measurement/remeasure.ts";
import { closeSpans, extendExpiredSpans, findFutureTurnStart } from "../measurement/spans.ts";

/** Idempotent: a repeat keeps the first outcome, and only measures again. */
export function finishTask(
  context: MeasurementContext,
  task: TaskRecord,
  { reason, outcome = reason === undefined ? "done" : "failed", questions = 0, usage }: FinishRequest,
): TaskRecord {
  if (reason !== undefined && outcome === "done")
    throw new ReckonError("invalid", "reason: is for a task that failed or was abandoned");
  if (task.finishedAt === null) {
    const { now } = context;
    // A turn that began within one lease length of the expiry, or of the task's last request, belongs to the task.
    if (task.expiredAt !== null && outcome !== "abandoned") {
      const leaseMs = getDefaultLeaseMs(context);
      const requests = listTaskUsageBySession(context.store, task, leaseMs).flatMap((owned) => owned.requests);
      const lastActiveAt = requests.reduce((latest, { at }) => Math.max(latest, at), task.expiredAt);
      extendExpiredSpans(context.store, task, task.expiredAt, Math.min(now, lastActiveAt + leaseMs));
    }
    closeSpans(task, now, (span) => span.to !== OPEN_END);
    closeSpans(
      task,
      Math.max(
        now,
        task.timeBeforeClockReset ?? 0,
        ...listTaskSessions(task).map((session) => findFutureTurnStart(context, session)),
      ),
    );
    Object.assign(task, { finishedAt: now, outcome, reportedQuestions: questions, failureReason: reason });
    if (usage) task.reportedUsage = { requests: 1, ...usage, tokens: mapTokenKinds((kind) => usage.tokens[kind] ?? 0) };
  }
  return remeasureAndSaveTask(context, task);
}

/** Finishes a task as abandoned. One that never ran also frees its idempotency key, so that a retry gets a new route. */
export function cancelTask(context: MeasurementContext, task: TaskRecord): TaskRecord {
  if (task.outcome !== null && task.outcome !== "abandoned") {
    throw new ReckonError("conflict", `task ${task.id} is already finished as ${task.outcome}`);
  }
  if (task.finishedAt === null && task.measured === null) task.idempotency = null;
  return finishTask(context, task, { outcome: "abandoned" });
}

/** Called when a caller stopped waiting for the route. If no other caller has it, the task releases everything. */
export function releaseCallerOrCancelTask(context: MeasurementContext, task: TaskRecord): void {
  task.callerCount--;
  if (task.callerCount > 0 || task.finishedAt !== null) {
    context.store.tasks.put(task);
    return;
  }
  Object.assign(task, { spans: [], session: null, enteredSessions: [], measured: null, startedAt: null });
  cancelTask(context, task);
}
