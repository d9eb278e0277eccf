import type { TranscriptFinder } from "../agents/transcript-finder.ts";
import { listTaskSessions } from "../model/task-record.ts";
import type { Store } from "../store/store.ts";

const RETRY_MS = 10_000;

/** The paths that could not be read. A sweep does not try them again for a while. */
export class ReadFailures {
  readonly #store: Store;
  readonly #failedAt = new Map<string, number>();

  constructor(store: Store) {
    this.#store = store;
  }

  hasFailed(path: string): boolean {
    return this.#failedAt.has(path);
  }

  /** A null `why` is not a failure: the file is gone. */
  recordFailure(path: string, why: string | null): void {
    if (why === null) return;
    this.#failedAt.set(path, performance.now());
    if (!this.#store.cursors.listUnreadable().some((stored) => stored.path === path)) this.#storeReadError(path, why);
  }

  expireOldFailures(): void {
    for (const [path, at] of this.#failedAt) if (performance.now() - at > RETRY_MS) this.#failedAt.delete(path);
  }

  /** Removes the stored errors of the paths that a sweep has covered without failing. */
  clearRecoveredErrors(finder: TranscriptFinder): void {
    for (const { path } of this.#store.cursors.listUnreadable())
      if (!this.hasFailed(path) && finder.isInsideAnyRoot(path)) this.#storeReadError(path, null);
  }

  /** Any open task may become a lower bound, or cease to be one. */
  #storeReadError(path: string, why: string | null): void {
    this.#store.transaction(({ cursors, tasks, threads }) => {
      cursors.putReadError(path, why);
      for (const sessionId of tasks.listOpen().flatMap((task) => listTaskSessions(task))) {
        const session = threads.find(sessionId);
        if (session) tasks.markThreadStale(session.number, 0);
      }
    });
  }
}
