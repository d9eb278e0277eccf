import type { Batch } from "../model/batch.ts";
import type { ThreadSummary } from "../model/events.ts";
import type { Thread } from "../model/thread.ts";
import type { ThreadTable } from "./tables/threads.ts";

const MAX_PATHS = 4;

/** The stored thread, updated with the parser's summary. */
export function buildUpdatedThread(
  threads: ThreadTable,
  { path, createdAt, cursor }: Batch,
  parsed: ThreadSummary,
  firstAt: number,
): Thread {
  const { turn: _turn, limits: _limits, ...summary } = parsed;
  const primaryFile = { path, firstAt };
  const stored = threads.find(summary.id);
  if (!stored) {
    const rowCounts = { requests: 0, calls: 0, turns: 0, compactions: 0 };
    const threadNumber = threads.getNextNumber();
    return {
      ...summary,
      number: threadNumber,
      firstAt,
      createdAt,
      writtenAt: cursor.modifiedAt,
      paths: [path],
      lacksDetail: cursor.lacksDetail,
      primaryFile,
      rowCounts,
    };
  }
  // Of two copies of one file, the stale one must not revert the thread's state.
  const isAhead =
    firstAt > stored.primaryFile.firstAt || (firstAt === stored.primaryFile.firstAt && summary.lastAt >= stored.lastAt);
  return {
    ...stored,
    ...(path === stored.primaryFile.path || isAhead
      ? { ...summary, primaryFile, reportedTotals: summary.reportedTotals ?? stored.reportedTotals }
      : {}),
    lacksDetail: cursor.lacksDetail,
    parent: stored.parent ?? summary.parent,
    firstAt: Math.min(stored.firstAt, firstAt),
    lastAt: Math.max(stored.lastAt, summary.lastAt),
    writtenAt: Math.max(stored.writtenAt, cursor.modifiedAt),
    paths: [path, ...stored.paths.filter((other) => other !== path)].slice(0, MAX_PATHS),
  };
}
