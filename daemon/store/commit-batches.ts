import { readRepositoryRootAndName } from "../base/git.ts";
import type { Checkout } from "../model/attribution.ts";
import type { Batch } from "../model/batch.ts";
import type { ThreadSummary } from "../model/events.ts";
import type { ReadonlyStore, Store } from "./store.ts";
import { ThreadWriter } from "./thread-writer.ts";
import { createTurnStartCorrector } from "./turn-clock.ts";
/** Commits each batch's events together with its cursor. Returns the batches whose cursor another reader had moved. */
export function commitBatches(store: ReadonlyStore, batches: Batch[]): Batch[] {
  return store.transaction((writable) => {
    // Looking up each session's tasks would take a tenth of the time of a first import of small files.
    const hasTasks = writable.tasks.getNextNumber() > 1;
    return batches.filter((batch) => !tryWriteBatch(writable, batch, hasTasks));
  });
}

function tryWriteBatch(store: Store, batch: Batch, hasTasks: boolean): boolean {
  const { cursors, threads, sessionIndex, tasks } = store;
  if (!cursors.advance(batch.path, batch.cursor)) return false;
  for (const threadBatch of batch.threads) {
    const { id, firstAt, agent, limits = [] } = threadBatch.summary;
    if (firstAt === null) continue;
    for (const reading of limits) store.limits.put({ ...reading, agent, sourceDirectory: batch.sourceDirectory });
    recordGitCheckouts(store, threadBatch.summary);
    const getTurnStart = hasTasks ? createTurnStartCorrector(store, id, batch.cursor.modifiedAt) : undefined;
    const writer = new ThreadWriter(store, batch, threadBatch, firstAt, getTurnStart);
    sessionIndex.update(writer.applyEvents(threadBatch.events), writer.addedRequests);
    if (!hasTasks) continue;
    for (const [threadNumber, turnIndex] of writer.earliestChangedTurns) {
      const session = threads.getRootSession(threadNumber);
      if (session && tasks.hasSpans(session.id)) tasks.markThreadStale(threadNumber, turnIndex);
    }
  }
  return true;
}

/** Asks git about each directory the first time that it is seen, while it probably still exists. */
function recordGitCheckouts({ attribution }: Store, { cwd, formerDirectories = [], repository }: ThreadSummary): void {
  for (const [index, directory] of [
    ...formerDirectories.map(([former]) => former),
    ...(cwd === null ? [] : [cwd]),
  ].entries()) {
    const stored = attribution.getCheckout(directory);
    // A transcript names the remote of the directory that it began in.
    const loggedRepository = index === 0 ? repository : undefined;
    if (stored && (stored.repository ?? loggedRepository) === stored.repository) continue;
    const checkout: Checkout = stored ?? readRepositoryRootAndName(directory) ?? {};
    attribution.putCheckout(directory, { root: checkout.root, repository: checkout.repository ?? loggedRepository });
  }
}
