import { AGENTS, DEFAULT_AGENT } from "../../../proto/constants.ts";
import { ReckonError } from "../../../proto/error.ts";
import { isInsideDirectory } from "../../../proto/home.ts";
import type { MeterRequest, StartRequest } from "../../../proto/task.ts";
import { resolveProjectPath } from "../../base/paths.ts";
import { DEFAULT_LANE, isMeter, isOpen, listTaskSessions, type TaskRecord } from "../../model/task-record.ts";
import type { Thread } from "../../model/thread.ts";
import { assertSessionAvailable } from "../../sessions/availability.ts";
import type { ReadContext } from "../../store/context.ts";
import type { LifecycleContext, MeasurementContext } from "../context.ts";
import { remeasureAndSaveTask } from "../measurement/remeasure.ts";
import { getLeaseStartTime, leaseSessionToTask } from "../measurement/spans.ts";
import { createTaskRecord } from "./create-record.ts";

// A meter is a task with no route. Its lease never expires: it runs until it is finished.

/** With no session named, it waits for the first one that makes a request in its project. */
export function openMeter(context: LifecycleContext, request: MeterRequest): TaskRecord {
  const { sessionId, agent, lane = DEFAULT_LANE, label = null } = request;
  const thread = sessionId === undefined ? undefined : context.store.threads.find(sessionId);
  // The caller's cwd may be a subdirectory of the session's project.
  const cwd = thread?.cwd ?? resolveProjectPath(request.cwd);
  const taskSpec = {
    agent: agent ?? thread?.agent ?? DEFAULT_AGENT,
    cwd,
    lane,
    label,
    model: null,
    relation: null,
    expectedRequests: null,
  };
  const task: TaskRecord = {
    ...createTaskRecord(context, taskSpec, request),
    state: "running",
    matchesAnyAgent: agent === undefined,
  };
  task.startedAt = task.routedAt;
  const duplicate = listUnattachedMeters(context).find(
    (other) => label !== null && other.label === label && other.cwd === cwd,
  );
  if (duplicate && sessionId === undefined)
    throw new ReckonError("conflict", `label: meter ${duplicate.id} has it, and is already waiting for a session`);
  return sessionId === undefined
    ? remeasureAndSaveTask(context, task)
    : attachSessionAndRemeasure(context, task, sessionId, getLeaseStartTime(context, task, sessionId));
}

/** Adds a session to a meter. It keeps the earlier ones, in case the user returns to them. */
export function addSessionToMeter(
  context: MeasurementContext,
  task: TaskRecord,
  { sessionId, route }: StartRequest,
): TaskRecord {
  if (route !== undefined) throw new ReckonError("invalid", `route: task ${task.id} is a meter, which has none`);
  if (!isOpen(task)) throw new ReckonError("conflict", `task ${task.id} is finished; start a new meter`);
  if (sessionId === undefined) return remeasureAndSaveTask(context, task);
  return attachSessionAndRemeasure(context, task, sessionId, task.session === null ? task.routedAt : context.now);
}

export const listUnattachedMeters = (context: ReadContext): TaskRecord[] =>
  listOpenMeters(context).filter((meter) => meter.session === null);

export function attachToFirstActiveSession(context: MeasurementContext, task: TaskRecord): void {
  const thread = findFirstActiveSession(context, task);
  if (thread) attachSessionAndRemeasure(context, task, thread.id, task.routedAt);
}

function findFirstActiveSession({ store }: ReadContext, meter: TaskRecord): Thread | undefined {
  const open = store.tasks.listOpen();
  const found: { thread: Thread; at: number }[] = [];
  for (const agent of meter.matchesAnyAgent ? AGENTS : [meter.agent]) {
    // A new session may belong to a routed task whose session id is not known yet.
    const tasksWithoutSession = open.filter((task) => !isMeter(task) && task.session === null && task.agent === agent);
    for (const thread of store.threads.listRecentSessions(agent)) {
      if (thread.lastAt < meter.routedAt) break;
      if (thread.cwd === null || !isInsideDirectory(meter.cwd, thread.cwd) || store.tasks.findLeaseholder(thread.id))
        continue;
      if (tasksWithoutSession.some(({ cwd, routedAt }) => cwd === thread.cwd && thread.firstAt >= routedAt)) continue;
      // Turns that began while another task held the session belong to that task.
      const heldUntil = store.tasks.listSpans(thread.id, meter.routedAt).at(-1)?.to ?? -Infinity;
      const turns = store.history.turns.list(thread.number);
      const first = store.history.requests
        .list(thread.number)
        .find(({ isCopy, at, turn }) => !isCopy && at >= meter.routedAt && (turns[turn]?.at ?? 0) > heldUntil);
      if (first) found.push({ thread, at: first.at });
    }
  }
  return found.sort((a, b) => a.at - b.at)[0]?.thread;
}

function attachSessionAndRemeasure(
  context: MeasurementContext,
  task: TaskRecord,
  session: string,
  from: number,
): TaskRecord {
  const { store } = context;
  const thread = store.threads.find(session);
  if (thread && task.matchesAnyAgent && task.enteredSessions.length === 0) task.agent = thread.agent;
  assertSessionAvailable(context, task, session);
  leaseSessionToTask(store, task, session, "work", from);
  task.session = session;
  // An earlier meter may have been counting the rest of the turn that this one now takes.
  if (thread && from < thread.lastAt) store.tasks.markThreadStale(thread.number, 0);
  return remeasureAndSaveTask(context, task);
}

/** Adds the sessions that were forked from a meter's own while it ran, as `--fork-session` and `/fork` do. */
export function attachForkedSessions(context: MeasurementContext, meter: TaskRecord): void {
  for (let fork = findUnclaimedFork(context, meter); fork; fork = findUnclaimedFork(context, meter))
    attachSessionAndRemeasure(context, meter, fork.id, meter.routedAt);
}

function findUnclaimedFork({ store }: ReadContext, meter: TaskRecord): Thread | undefined {
  const sessions = listTaskSessions(meter);
  if (sessions.length === 0) return undefined;
  for (const thread of store.threads.listRecentSessions(meter.agent)) {
    if (thread.lastAt < meter.routedAt) break;
    if (!sessions.includes(thread.forkedFrom ?? "") || store.tasks.hasSpans(thread.id)) continue;
    const first = store.history.requests.list(thread.number).find(({ isCopy }) => !isCopy);
    if (first && first.at >= meter.routedAt) return thread;
  }
  return undefined;
}

export const listOpenMeters = ({ store }: ReadContext): TaskRecord[] => store.tasks.listOpen().filter(isMeter);

export const hasSessionToAttach = (context: ReadContext): boolean =>
  listOpenMeters(context).some((meter) =>
    (meter.session === null ? findFirstActiveSession : findUnclaimedFork)(context, meter),
  );
