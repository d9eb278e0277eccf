import { ReckonError } from "../../../proto/error.ts";
import type { Estimate, Route } from "../../../proto/route.ts";
import type { StartRequest } from "../../../proto/task.ts";
import { getAgentAdapter } from "../../agents/registry.ts";
import { buildRoutingCandidate } from "../../estimation/candidates.ts";
import type { EstimationContext } from "../../estimation/context.ts";
import { buildRoutingInput } from "../../estimation/routing-input.ts";
import { listTaskSessions, OPEN_END, type TaskRecord } from "../../model/task-record.ts";
import { getContextStateAfter } from "../../model/thread.ts";
import { estimateRouteCost } from "../../routing/route-choice.ts";
import { assertSessionAvailable, getDefaultLeaseMs } from "../../sessions/availability.ts";
import type { ReadContext } from "../../store/context.ts";
import { SessionTurns } from "../../store/session-turns.ts";
import type { LifecycleContext, MeasurementContext } from "../context.ts";
import { listTaskUsageBySession } from "../measurement/owned-usage.ts";
import { remeasureAndSaveTask } from "../measurement/remeasure.ts";
import { closeSpans, getLeaseStartTime, leaseSessionToTask } from "../measurement/spans.ts";
import { resetLeaseTimer } from "./leases.ts";
import { addSessionToMeter } from "./meter.ts";

/** Marks a task as running, in the session and by the route that the caller really chose. */
export function startTask(context: LifecycleContext, task: TaskRecord, request: StartRequest): TaskRecord {
  const { store, now } = context;
  if (task.route === null || task.answer === null) return addSessionToMeter(context, task, request);
  if (task.finishedAt !== null) return attachSessionAfterFinish(context, task, task.finishedAt, request.sessionId);
  const current = task.session;
  const keepsRoute = request.route === undefined || request.route === task.route;
  const session = request.sessionId ?? (keepsRoute ? current : getAlternativeSession(task));
  if (session !== null) assertSessionAvailable(context, task, session);

  const used = new Set(
    listTaskUsageBySession(store, task, getDefaultLeaseMs(context))
      .filter((owned) => owned.requests.length > 0)
      .map((owned) => owned.session),
  );
  const before = session === null ? undefined : new SessionTurns(store, session).findRequestBefore(task.routedAt);
  // A task that has begun work may move to another session without changing its route.
  const changesSessionOnly = keepsRoute && task.enteredSessions.length > 0;
  const route: Route =
    request.route ?? (changesSessionOnly || session === current ? task.route : before ? "append" : "handoff");

  if (changesSessionOnly)
    task.spans = task.spans.filter(
      (span) => span.session === session || span.role !== "work" || used.has(span.session),
    );
  if (!changesSessionOnly && (route !== task.route || session !== current)) {
    const author = route === "handoff" && task.noteSessionId !== session ? task.noteSessionId : null;
    releaseUnusedSessionSpans(context, task, session, author, used);
    const isFree = author !== null && (store.tasks.findLeaseholder(author)?.number ?? task.number) === task.number;
    if (isFree && !listTaskSessions(task).includes(author))
      leaseSessionToTask(store, task, author, "note", task.routedAt);
    task.route = route;
    task.estimate =
      route === "handoff" ? task.answer.estimates.handoff : updateArrivalAndEstimateAppend(context, task, session);
  }
  if (session !== null) {
    // If the clock was set back after the route, a turn that is dated in the future may be this task's own.
    const isOlderSession = task.route === "append" && now >= task.routedAt;
    const heldSince = task.spans.find((span) => span.session === session)?.from;
    const from = isOlderSession
      ? Math.max(task.routedAt, heldSince ?? getLeaseStartTime(context, task, session))
      : task.routedAt;
    leaseSessionToTask(store, task, session, "work", from);
  }
  task.session = session;
  task.state = "running";
  task.expiredAt = null;
  task.startedAt ??= now;
  resetLeaseTimer(context, task);
  return remeasureAndSaveTask(context, task);
}

/** A Codex handoff may be finished before its session was ever named. */
function attachSessionAfterFinish(
  context: MeasurementContext,
  task: TaskRecord,
  finishedAt: number,
  session: string | undefined,
): TaskRecord {
  if (session === undefined || task.outcome === "abandoned" || listTaskSessions(task, "work").length > 0) {
    throw new ReckonError("conflict", `task ${task.id} is finished; ask for a new route`);
  }
  assertSessionAvailable(context, task, session);
  leaseSessionToTask(context.store, task, session, "work", task.routedAt);
  task.spans = task.spans.filter((span) => span.from <= finishedAt);
  task.session = session;
  closeSpans(task, finishedAt);
  return remeasureAndSaveTask(context, task);
}

/** The session of the route that was not advised. */
function getAlternativeSession(task: TaskRecord): string | null {
  if (task.route === "append")
    return task.answer?.route === "handoff"
      ? task.answer.sessionId
      : getAgentAdapter(task.agent).launcher.createSessionId();
  if (task.bestCandidateId !== null) return task.bestCandidateId;
  throw new ReckonError("invalid", "sessionId: is required, as the route found no session to append to");
}

/** Releases the sessions that the caller did not use. What the task already spent in them stays its own. */
function releaseUnusedSessionSpans(
  context: ReadContext,
  task: TaskRecord,
  session: string | null,
  author: string | null,
  used: Set<string>,
) {
  const isKept = (id: string) => id === session || id === author;
  task.spans = task.spans.filter((span) => isKept(span.session) || used.has(span.session));
  for (const span of task.spans) {
    if (isKept(span.session) && span.role !== "ping") span.role = span.session === session ? "work" : "note";
  }
  task.enteredSessions = task.enteredSessions.filter((id) => id !== author);
  closeSpans(task, context.now, (span) => !isKept(span.session) && span.to === OPEN_END);
}

/** The append estimate for this session as of routing time. null if it had no context then. */
function updateArrivalAndEstimateAppend(
  context: EstimationContext,
  task: TaskRecord,
  session: string | null,
): Estimate | null {
  if (session === task.bestCandidateId) return task.answer?.estimates.append ?? null;
  const turns = session === null ? undefined : new SessionTurns(context.store, session);
  const [thread, before] = [turns?.threads[0], turns?.findRequestBefore(task.routedAt)];
  if (!thread || !before) return null;
  const candidate = buildRoutingCandidate(context, task, thread, getContextStateAfter(before, null), task.routedAt);
  const { pause, lifetime, tokens } = candidate.taskContext;
  Object.assign(task, { arrival: { related: candidate.related, pause, lifetime }, candidateTokens: tokens });
  return estimateRouteCost(buildRoutingInput(context, task, [candidate], thread), candidate);
}
