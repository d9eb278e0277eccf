import { ReckonError } from "../../../proto/error.ts";
import { isMeter, isOpen, listTaskSessions, type TaskRecord } from "../../model/task-record.ts";
import { getTaskLeaseMs } from "../../sessions/availability.ts";
import type { LifecycleContext, MeasurementContext, TaskContext } from "../context.ts";
import { remeasureAndSaveTask } from "../measurement/remeasure.ts";
import { closeSpans, leaseSessionToTask } from "../measurement/spans.ts";

/** A clock change is detected at the next check, so it may be this old. */
const MAX_DETECTION_DELAY_MS = 5000;

export function resetLeaseTimer({ now, tracksDowntime }: TaskContext, task: TaskRecord): void {
  task.leaseRenewedAt = now;
  task.tracksDowntime = tracksDowntime;
}

export function renewLease(context: LifecycleContext, task: TaskRecord): TaskRecord {
  if (!isOpen(task)) {
    const remedy =
      task.state === "expired" ? "start it again to retake its session, or finish it" : "ask for a new route";
    throw new ReckonError("conflict", `task ${task.id} is ${task.state} and holds no lease; ${remedy}`);
  }
  resetLeaseTimer(context, task);
  return remeasureAndSaveTask(context, task);
}

/** Outside the daemon, a lease that a daemon tracks is never overdue, because daemon downtime does not count. */
export function isLeaseOverdue(context: TaskContext, task: TaskRecord): boolean {
  // The lease timer is suspended while a session of the task is being kept warm.
  const isWaiting = () => listTaskSessions(task).some((session) => context.store.waits.isWatched(session));
  return (
    isOpen(task) &&
    !isMeter(task) &&
    (context.tracksDowntime || !task.tracksDowntime) &&
    context.now - task.leaseRenewedAt >= getTaskLeaseMs(context, task) &&
    !isWaiting()
  );
}

/** Releases the task's sessions. It keeps its cost, and accepts a late finish. */
export function expireTask(context: MeasurementContext, task: TaskRecord): void {
  task.state = "expired";
  task.expiredAt = context.now;
  closeSpans(task, task.expiredAt);
  remeasureAndSaveTask(context, task);
}

/**
 * Excludes the time since `upAt`, in which the daemon was down or suspended. Also handles a clock that was set back.
 */
export function extendLeasesByDowntime({ store, now }: LifecycleContext, upAt: number): void {
  for (const task of store.tasks.listOpen().filter(({ tracksDowntime }) => tracksDowntime)) {
    task.leaseRenewedAt = now - Math.max(0, upAt - task.leaseRenewedAt);
    if (now < upAt) {
      task.timeBeforeClockReset = Math.max(task.timeBeforeClockReset ?? 0, upAt + MAX_DETECTION_DELAY_MS);
      // Its next turn will be dated before its route. In a session that it created, no other task can own that turn.
      if (task.route === "handoff" && task.session)
        leaseSessionToTask(store, task, task.session, "work", now - MAX_DETECTION_DELAY_MS);
    }
    store.tasks.put(task);
  }
}
