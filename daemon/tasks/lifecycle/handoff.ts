import { ReckonError } from "../../../proto/error.ts";
import type { HandoffRequest } from "../../../proto/task.ts";
import { getAgentAdapter } from "../../agents/registry.ts";
import { isMeter, isOpen, type TaskRecord } from "../../model/task-record.ts";
import { assertSessionAvailable } from "../../sessions/availability.ts";
import type { LifecycleContext } from "../context.ts";
import { appendEvent } from "../events.ts";
import { remeasureAndSaveTask } from "../measurement/remeasure.ts";
import { closeSpans, leaseSessionToTask } from "../measurement/spans.ts";
import { resetLeaseTimer } from "./leases.ts";
import { startTask } from "./start.ts";

/** Moves a running task to a fresh session. The old one stays leased, to write the note, until the new one begins. */
export function handOffTask(context: LifecycleContext, task: TaskRecord, { sessionId }: HandoffRequest): TaskRecord {
  if (isMeter(task)) throw new ReckonError("conflict", `task ${task.id} is a meter; use start to add a session to it`);
  if (!isOpen(task))
    throw new ReckonError("conflict", `task ${task.id} is ${task.state}; only a running task can hand off`);
  const previousSession = task.session;
  if (previousSession === null || !task.enteredSessions.includes(previousSession)) {
    // A repeated call: the handoff has already been made.
    if (task.handoffCount > 0) return startTask(context, task, { sessionId });
    throw new ReckonError(
      "conflict",
      `task ${task.id} has made no request to hand off from; use start to change its route`,
    );
  }
  if (sessionId === previousSession)
    throw new ReckonError("invalid", "sessionId: must be a new session, not the one being left");
  if (sessionId !== undefined) assertSessionAvailable(context, task, sessionId);

  const { now } = context;
  closeSpans(task, now);
  leaseSessionToTask(context.store, task, previousSession, "note", now);
  task.session = sessionId ?? getAgentAdapter(task.agent).launcher.createSessionId();
  if (task.session !== null) leaseSessionToTask(context.store, task, task.session, "work", task.routedAt);
  task.handoffCount++;
  resetLeaseTimer(context, task);
  appendEvent(context, "task.handoff", `task ${task.id} is leaving session ${previousSession}`, task);
  return remeasureAndSaveTask(context, task);
}
