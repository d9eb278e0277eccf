import { existsSync } from "node:fs";
import { MINUTE } from "../../proto/duration.ts";
import { ReckonError } from "../../proto/error.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import { isMeter, type TaskRecord } from "../model/task-record.ts";
import type { Thread } from "../model/thread.ts";
import type { ReadContext } from "../store/context.ts";

export const hasTranscriptOnDisk = (thread: Thread): boolean => thread.paths.some((path) => existsSync(path));

/** Why a session cannot take a task, given its thread and its subagents. A turn with no end marker times out. */
export function getBusyReason(context: ReadContext, threads: Thread[]): { why: string; taskId: string | null } | null {
  const [session] = threads;
  const holder = session && context.store.tasks.findLeaseholder(session.id);
  if (holder) return { why: `leased to task ${holder.id}`, taskId: holder.id };
  if (!session || !threads.some((thread) => thread.turnInProgress)) return null;
  const stoppedAt = findAgentStopTime(context, session);
  const hasReported = ({ id, lastAt }: Thread) =>
    session?.subagentReports.some(([subagent, at]) => id.endsWith(subagent) && lastAt <= at);
  const working = threads.filter(
    (thread) =>
      thread.turnInProgress &&
      thread.lastAt > stoppedAt &&
      context.getAwakeMs(thread.lastAt) < getDefaultLeaseMs(context) &&
      !hasReported(thread),
  );
  if (working.length === 0) return null;
  return { why: working[0] === session ? "a turn is under way" : "a subagent is still running", taskId: null };
}

/** An agent that is killed writes its last lines up to this long after its task has ended. */
const STOP_DELAY_MS = 2000;

/** When the caller last said that the session's agent had stopped, although its turn has no end marker; otherwise 0. */
function findAgentStopTime({ store }: ReadContext, session: Thread): number {
  const span = store.tasks.listSpans(session.id, session.lastAt - STOP_DELAY_MS).at(-1);
  const task = span && store.tasks.get(span.task);
  // A meter ends in mid-turn, and a background subagent outlives a task that ended well.
  if (!task || isMeter(task) || (task.outcome === "done" && !session.turnInProgress)) return 0;
  const endedAt = task.finishedAt ?? (task.leaseSeconds === undefined ? null : task.expiredAt);
  return endedAt === null ? 0 : endedAt + (task.outcome === "done" ? 0 : STOP_DELAY_MS);
}

/** A single rejection may have been caused by that request's prompt. */
const MAX_REJECTIONS = 1;

/** Why the agent would fail to resume the session; null if it can. */
export function findResumeFailureReason({ agent, paths, rejections }: Thread): string | null {
  if (rejections?.hasOverflowed) return "its context overflowed the window";
  if (rejections && rejections.count > MAX_REJECTIONS) return `the API rejected its last ${rejections.count} requests`;
  const existingPaths = paths.filter((path) => existsSync(path));
  return existingPaths.length > 0 && existingPaths.every(getAgentAdapter(agent).launcher.isArchived)
    ? "it is archived"
    : null;
}

export function assertSessionAvailable({ store }: ReadContext, task: TaskRecord, session: string): void {
  const holder = store.tasks.findLeaseholder(session);
  if (holder && holder.number !== task.number) {
    throw new ReckonError(
      "conflict",
      isMeter(holder)
        ? `sessionId: meter ${holder.label ?? holder.id} is running in this session; end it first`
        : `sessionId: task ${holder.id} holds this session; finish or cancel that task first`,
    );
  }
  const thread = store.threads.find(session);
  if (thread && thread.agent !== task.agent) {
    throw new ReckonError("invalid", `sessionId: this is a ${thread.agent} session, and the task is for ${task.agent}`);
  }
  if (thread?.parent)
    throw new ReckonError("invalid", "sessionId: this is a subagent; name the session that it works for");
}

export const getDefaultLeaseMs = (context: ReadContext): number => context.settings.leaseMinutes * MINUTE;

/** The agent that this process would start cannot resume such a session. */
export const isInOtherSourceDirectory = ({ sources }: ReadContext, thread: Thread): boolean =>
  !thread.paths.some((path) => sources.isInsideAnyRoot(path)) && hasTranscriptOnDisk(thread);

export const getTaskLeaseMs = (context: ReadContext, { leaseSeconds }: TaskRecord): number =>
  leaseSeconds === undefined ? getDefaultLeaseMs(context) : leaseSeconds * 1000;
