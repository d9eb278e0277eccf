import type { RouteAnswer } from "../../proto/route.ts";
import type { ContextState } from "../model/events.ts";
import type { TaskSpec } from "../model/task-record.ts";
import type { Thread } from "../model/thread.ts";
import type { Candidate } from "../routing/route-choice.ts";
import {
  findResumeFailureReason,
  getBusyReason,
  hasTranscriptOnDisk,
  isInOtherSourceDirectory,
} from "../sessions/availability.ts";
import { buildSessionCostContext, getContextState, getContextWindow } from "../sessions/session-context.ts";
import type { ReadContext } from "../store/context.ts";
import type { SessionConstraints } from "./append-rules.ts";
import { findAppendRejectionReason } from "./append-rules.ts";

export const MAX_CANDIDATES = 8;

/** The latest sessions that routes created in this project. `exhausted` are those that can never be used again. */
export function partitionRoutedSessions(context: ReadContext, { agent, cwd }: TaskSpec) {
  const { store } = context;
  const usable: string[] = [];
  const exhausted: { task: number; session: string }[] = [];
  for (const entry of store.tasks.listCreatedSessions(agent, cwd)) {
    const { handedOff, isolated } = store.tasks.getSessionAttributes(entry.session);
    const thread = store.threads.find(entry.session);
    if (handedOff || isolated || !thread || !hasTranscriptOnDisk(thread)) exhausted.push(entry);
    else if (!isInOtherSourceDirectory(context, thread) && usable.push(entry.session) === MAX_CANDIDATES) break;
  }
  return { usable, exhausted };
}

/** The latest sessions in this project, whoever started them. */
export function listRecentProjectSessionIds(context: ReadContext, { agent, cwd }: TaskSpec): string[] {
  const { store } = context;
  const found: string[] = [];
  let scannedCount = 0;
  for (const thread of store.threads.listRecentSessions(agent, cwd)) {
    const { handedOff, isolated } = store.tasks.getSessionAttributes(thread.id);
    if (isInOtherSourceDirectory(context, thread)) continue;
    if (thread.contextState && !handedOff && !isolated && hasTranscriptOnDisk(thread)) found.push(thread.id);
    if (found.length === MAX_CANDIDATES || ++scannedCount === MAX_CANDIDATES * 8) break;
  }
  return found;
}

/** Separates the sessions that can take the task from the rejected. `latest` is the most recently active of all. */
export function partitionCandidateSessions(
  context: ReadContext,
  taskSpec: TaskSpec,
  sessionIds: string[],
  evaluatedAt: number,
  constraints: SessionConstraints,
) {
  const candidates: Candidate[] = [];
  const rejected: RouteAnswer["rejected"] = [];
  let latest: Thread | null = null;
  for (const sessionId of sessionIds) {
    const threads = context.store.threads.listWithDescendants(sessionId);
    const [thread] = threads;
    const contextState = thread?.agent === taskSpec.agent ? getContextState(context, thread) : null;
    if (thread && contextState && contextState.at > (latest?.contextState?.at ?? 0)) latest = thread;
    const rejectSession = (why: string) => rejected.push({ sessionId, why });
    const busy = getBusyReason(context, threads);
    const obstacle = thread && findResumeFailureReason(thread);
    const holder = thread ? undefined : context.store.tasks.findLeaseholder(sessionId);

    if (holder) rejectSession(`busy: leased to task ${holder.id}`);
    else if (!thread) rejectSession("unknown: no transcript has this id");
    else if (thread.agent !== taskSpec.agent) rejectSession(`another agent: this is a ${thread.agent} session`);
    else if (thread.parent !== null) rejectSession("unknown: this is a subagent, not a session");
    else if (taskSpec.relation === "isolated") rejectSession("the task is isolated");
    else if (busy) rejectSession(`busy: ${busy.why}`);
    else if (!hasTranscriptOnDisk(thread)) rejectSession("unknown: its transcript is no longer on disk");
    else if (isInOtherSourceDirectory(context, thread)) rejectSession("unknown: it is in another agent directory");
    else if (!contextState) rejectSession("unknown: it has made no request, so its context is not known");
    else if (obstacle) rejectSession(`cannot be resumed: ${obstacle}`);
    else if ((constraints.labelSessionId ?? sessionId) !== sessionId)
      rejectSession(`another session: ${taskSpec.label} has its own`);
    else {
      const candidate = buildRoutingCandidate(context, taskSpec, thread, contextState, evaluatedAt);
      if (sessionId === constraints.labelSessionId) candidate.related = taskSpec.relation !== "unrelated";
      candidates.push({
        ...candidate,
        appendObstacle: findAppendRejectionReason(context, taskSpec, thread, constraints),
      });
    }
  }
  return { candidates, rejected, latest };
}

export function buildRoutingCandidate(
  context: ReadContext,
  taskSpec: TaskSpec,
  thread: Thread,
  contextState: ContextState,
  evaluatedAt: number,
): Candidate {
  return {
    id: thread.id,
    lastAt: thread.lastAt,
    related: isSessionRelated(context, taskSpec, thread.id),
    window: getContextWindow(context, thread, taskSpec.model),
    taskContext: buildSessionCostContext(context, contextState, taskSpec.model, evaluatedAt),
    noteContext: buildSessionCostContext(context, contextState, null, evaluatedAt),
  };
}

function isSessionRelated({ store }: ReadContext, { relation, label }: TaskSpec, session: string): boolean {
  if (relation !== null) return relation === "related";
  const sessionLabel = store.tasks.getSessionAttributes(session).label;
  return label === null || sessionLabel === null || label === sessionLabel;
}
