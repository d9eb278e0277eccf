import { isMeter, listTaskSessions, type Span, type TaskRecord } from "../../model/task-record.ts";
import { SessionTurns, type TurnRows } from "../../store/session-turns.ts";
import type { ReadonlyStore } from "../../store/store.ts";

/** What a task owns in one session, in one role. */
export interface OwnedUsage extends TurnRows {
  session: string;
  role: Span["role"];
  turns: SessionTurns;
  /** A damaged line in its turns, or an unreadable file of the session, may hold more requests. */
  isIncomplete: boolean;
}

export function listTaskUsageBySession(store: ReadonlyStore, task: TaskRecord, leaseMs: number): OwnedUsage[] {
  return listTaskSessions(task).flatMap((session) => {
    const turns = new SessionTurns(store, session);
    return (["note", "work", "ping"] as const).flatMap((role) => {
      // A ping's turn is paid for, but is not the task's work, whatever span it falls in.
      const isPing = role === "ping";
      const spans = task.spans.filter(
        (span) => span.session === session && (isPing ? task.pingTurns.length > 0 : span.role === role),
      );
      if (spans.length === 0) return [];
      const isWithinSpans = (begunAt: number) => spans.some(({ from, to }) => from <= begunAt && begunAt <= to);
      const joins = role === "work" && isMeter(task) ? listMeterStarts(store, task, session, turns) : [];
      const isJoinedTurn = (begunAt: number) => joins.some(({ turn, mine }) => mine && turn === begunAt);
      const work = turns.listRows(
        (begunAt) => (isWithinSpans(begunAt) || isJoinedTurn(begunAt)) && task.pingTurns.includes(begunAt) === isPing,
      );
      const end =
        task.finishedAt === null
          ? Infinity
          : findActivityEnd(Math.max(task.finishedAt, ...spans.map((span) => span.to)), work, leaseMs);
      const isOwned = ({ at, begunAt }: { at: number; begunAt: number }) =>
        at < end &&
        (joins.findLast(({ turn, from }) => turn === begunAt && from <= at)?.mine ?? isWithinSpans(begunAt));
      const { requests, calls, compactions } = work;
      return [
        {
          session,
          role,
          turns,
          isIncomplete: hasUnreadableFile(store, session, turns) || listUsageGaps(store, turns).some(isOwned),
          requests: requests.filter(isOwned),
          calls: calls.filter(isOwned),
          compactions: compactions.filter(isOwned),
        },
      ];
    });
  });
}

/**
 * Where each meter in a session began, and in which turn, in order. A meter owns the rest of that turn, even if an
 * earlier meter owned its start. A routed task's turn is never split.
 */
function listMeterStarts(store: ReadonlyStore, task: TaskRecord, session: string, turns: SessionTurns) {
  const others = store.tasks.listSpans(session, 0).filter((span) => span.task !== task.number);
  const routed = others.filter((span) => store.tasks.get(span.task)?.route);
  const starts = turns.listStartTimes();
  const ownSpans = task.spans.filter((span) => span.session === session && span.role === "work");
  return [...ownSpans, ...others.filter((span) => !routed.includes(span))]
    .map((span) => ({ from: span.from, turn: starts.findLast((at) => at < span.from) ?? 0, mine: "role" in span }))
    .filter(({ turn }) => !routed.some(({ from, to }) => from <= turn && turn <= to))
    .sort((a, b) => a.from - b.from);
}

function listUsageGaps(store: ReadonlyStore, turns: SessionTurns): { at: number; begunAt: number }[] {
  return turns.threads
    .flatMap((thread) => store.cursors.listUsageGaps(thread.id))
    .map((at) => ({ at, begunAt: turns.listStartTimes().findLast((start) => start <= at) ?? at }));
}

/** A subagent that was never read has no thread, but its path may name the session. */
const hasUnreadableFile = (store: ReadonlyStore, session: string, { threads }: SessionTurns) =>
  store.cursors
    .listUnreadable()
    .some(
      ({ path }) =>
        path.includes(session) || threads.some(({ paths }) => paths.some((threadPath) => threadPath.startsWith(path))),
    );

/** A turn may continue past its task's finish, until it has been idle for `leaseMs`. */
function findActivityEnd(finish: number, { requests }: TurnRows, leaseMs: number): number {
  let last = finish;
  for (const { at } of requests) {
    if (at - last > leaseMs) break;
    last = Math.max(last, at);
  }
  return last + leaseMs;
}
