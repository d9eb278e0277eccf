import { HOUR } from "../../proto/duration.ts";
import { OPEN_END } from "../model/task-record.ts";
import type { Store } from "./store.ts";

/** An older turn is history that was restored or copied, not a sign that the clock was set back. */
export const MAX_CLOCK_SETBACK_MS = 2 * HOUR;
/** Timestamps in one file, and file times, are out of order by less than this without any clock change. */
const TOLERANCE_MS = 1000;

/**
 * Tasks own turns by start time, which a clock that is set back puts in the wrong span. But a session is read to its end
 * before a span on it opens or closes, so a turn that is first seen later began after that boundary. The returned
 * function moves such a turn's start up to the boundary.
 */
export function createTurnStartCorrector(
  { tasks, threads, history }: Store,
  sessionId: string,
  fileModifiedAt: number,
): (at: number) => number {
  const lastSpan = tasks.findLastSpan(sessionId);
  if (!lastSpan) return (at) => at;
  const isLease = lastSpan.to === OPEN_END;
  const boundary = isLease ? lastSpan.from : lastSpan.to + 1;
  const { lastAt: previousLineAt = 0, number: threadNumber = 0, rowCounts } = threads.find(sessionId) ?? {};
  const [previousTurn] = history.turns.list(threadNumber, Math.max(0, (rowCounts?.turns ?? 0) - 1));
  // Start times identify turns, so each moved turn gets its own.
  let nextStart = Math.max(boundary, Math.min((previousTurn?.at ?? 0) + 1, boundary + TOLERANCE_MS));
  return (at) => {
    // After a finish, a turn may also just have been written late, so a change of the clock must be evident.
    const isAfterBoundary = isLease || at < previousLineAt - TOLERANCE_MS || fileModifiedAt < boundary - TOLERANCE_MS;
    if (at >= boundary || boundary - at > MAX_CLOCK_SETBACK_MS || !isAfterBoundary) return at;
    return nextStart++;
  };
}
