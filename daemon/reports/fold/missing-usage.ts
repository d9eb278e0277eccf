import type { ReadContext } from "../../store/context.ts";
import type { Selection } from "./selection.ts";
/** Where requests may be missing. `at` and `thread` are null where they are unknown. */
export interface MissingUsage {
  at: number | null;
  thread: number | null;
}

/** The damaged usage lines and unreadable files that make the selection's total a lower bound. */
export function listMissingUsage({ store }: ReadContext, selection: Selection): MissingUsage[] {
  const damaged = store.cursors.listDamagedFiles().flatMap(({ path, threadId, usageGaps = [] }) => {
    if (usageGaps.length === 0 || !selection.sources.hasPath(path)) return [];
    const thread = store.threads.find(threadId)?.number ?? null;
    if (thread !== null && !selection.hasThread(thread)) return [];
    // A file's first line has no earlier time to be dated by.
    return usageGaps.filter((at) => at === 0 || selection.isInTimeWindow(at)).map((at) => ({ at: at || null, thread }));
  });
  const unreadable = store.cursors.listUnreadable().filter(({ path }) => selection.sources.hasPath(path));
  return [...damaged, ...unreadable.map(() => ({ at: null, thread: null }))];
}
