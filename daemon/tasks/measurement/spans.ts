import type { Span, TaskRecord } from "../../model/task-record.ts";
import { OPEN_END } from "../../model/task-record.ts";
import type { Ping } from "../../model/wait-record.ts";
import type { ReadContext } from "../../store/context.ts";
import type { ReadonlyStore, Store } from "../../store/store.ts";
import { MAX_CLOCK_SETBACK_MS } from "../../store/turn-clock.ts";

/** Leases a session to a task, with all its time since `from` that no other task has claimed. */
export function leaseSessionToTask(
  store: Store,
  task: TaskRecord,
  session: string,
  role: Span["role"],
  from: number,
): void {
  const others = store.tasks.listSpans(session, from).filter((span) => span.task !== task.number);
  const taken = [...others, ...task.spans.filter((span) => span.session === session && span.to >= from)];
  // A meter that joined a turn in this time may lose it.
  const thread = others.length > 0 ? store.threads.find(session) : undefined;
  if (thread) store.tasks.markThreadStale(thread.number, 0);
  let freeFrom = from;
  for (const span of taken.sort((a, b) => a.from - b.from)) {
    if (span.from > freeFrom) task.spans.push({ session, role, from: freeFrom, to: span.from - 1 });
    if (span.to === OPEN_END) return;
    freeFrom = Math.max(freeFrom, span.to + 1);
  }
  task.spans.push({ session, role, from: freeFrom, to: OPEN_END });
}

/** A reported ping is added to the task. One that was a turn is claimed as a span, unless a span covers it already. */
export function chargePingsToTask(store: ReadonlyStore, task: TaskRecord, session: string, pings: Ping[]): void {
  for (const ping of pings) {
    const { request, turnAt } = ping;
    ping.task = task.number;
    if (request) task.reportedPings.push(request);
    if (ping.row) task.pingRows = [...(task.pingRows ?? []), ping.row];
    if (turnAt === null) continue;
    task.pingTurns.push(turnAt);
    if (!store.tasks.listSpans(session, turnAt).some(({ from }) => from <= turnAt)) {
      task.spans.push({ session, role: "ping", from: turnAt, to: turnAt });
    }
  }
}

/** Ends at `at` the spans that run past it. */
export function closeSpans(task: TaskRecord, at: number, predicate: (span: Span) => boolean = () => true): void {
  for (const span of task.spans) if (predicate(span) && span.to > at) span.to = Math.max(at, span.from);
}

/** For a late finish: extends the spans that ended at `expiredAt`, up to where another task took the session. */
export function extendExpiredSpans(store: ReadonlyStore, task: TaskRecord, expiredAt: number, to: number): void {
  for (const span of task.spans.filter((span) => span.to === expiredAt)) {
    const next = store.tasks.listSpans(span.session, expiredAt + 1).find((other) => other.task !== task.number);
    span.to = Math.max(span.to, Math.min(to, (next?.from ?? OPEN_END) - 1));
  }
}

/** The start of the session's latest turn, if a clock that was set back puts it in the future; otherwise 0. */
export function findFutureTurnStart({ store, now }: ReadContext, sessionId: string): number {
  const session = store.threads.find(sessionId);
  if (!session) return 0;
  const [latestTurn] = store.history.turns.list(session.number, Math.max(0, session.rowCounts.turns - 1));
  return latestTurn && isAfterClockSetback(latestTurn.at, now) ? latestTurn.at : 0;
}

/** Where a claim on a session that is older than its task begins: at `routedAt`, or after any line dated in the future. */
export function getLeaseStartTime(context: ReadContext, task: TaskRecord, sessionId: string): number {
  const lastAt = context.store.threads.find(sessionId)?.lastAt ?? 0;
  const futureAt = Math.max(
    isAfterClockSetback(lastAt, context.now) ? lastAt : 0,
    findFutureTurnStart(context, sessionId),
  );
  return Math.max(task.routedAt, futureAt + 1);
}

const isAfterClockSetback = (at: number, now: number) => at > now && at - now <= MAX_CLOCK_SETBACK_MS;
