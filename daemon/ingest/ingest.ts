import { readJsonlBatches } from "../agents/sources/jsonl.ts";
import type { TranscriptFile, TranscriptFinder } from "../agents/transcript-finder.ts";
import { getTranscriptSource } from "../agents/transcript-finder.ts";
import { describeFileError } from "../base/errors.ts";
import { removeSecretPaths, type SecretPredicate } from "../base/secrets.ts";
import type { Batch } from "../model/batch.ts";
import { commitBatches } from "../store/commit-batches.ts";
import type { Store } from "../store/store.ts";

export interface IngestOptions {
  store: Store;
  finder: TranscriptFinder;
  isSecret: SecretPredicate;
  /** How much to read between commits. */
  getBatchBytes(): number;
}

export type IngestProgress = { bytes: number } | { path: string; why: string };

/**
 * Reads files into the store, and yields after each commit. Several processes may read the same file at once: a batch
 * whose cursor has moved meanwhile is dropped, and the file is read again from the new cursor.
 */
export async function* ingestFiles(
  options: IngestOptions,
  files: Iterable<TranscriptFile>,
  ancestors: string[] = [],
): AsyncGenerator<IngestProgress> {
  const conflictedFiles = new Map<string, TranscriptFile>();
  // Small files share a commit, since each commit waits for the disk.
  const pendingBatches = new Map<Batch, TranscriptFile>();
  let pendingBytes = 0;

  function* commitPendingBatches(): Generator<IngestProgress> {
    if (pendingBatches.size === 0) return;
    const rejected = commitBatches(options.store, [...pendingBatches.keys()]);
    for (const [batch, file] of pendingBatches) if (rejected.includes(batch)) conflictedFiles.set(file.path, file);
    const bytes = pendingBytes;
    pendingBatches.clear();
    pendingBytes = 0;
    yield { bytes };
  }

  for (const file of files) {
    for await (const batch of readFileBatches(options, file)) {
      if ("why" in batch) {
        yield batch;
        break;
      }
      removeSecretPathsFromBatch(batch, options.isSecret);
      // If ids do not distinguish a fork's copied lines from its own, the parent must be in the store first.
      const parent = findOriginThreadId(batch);
      if (parent !== null && !ancestors.includes(parent)) {
        yield* commitPendingBatches();
        const parentFiles = options.finder
          .findSessionFiles(parent, file.agent)
          .map((found) => ({ ...found, skipsDetail: file.skipsDetail }));
        yield* ingestFiles(options, parentFiles, [...ancestors, parent]);
      }
      pendingBatches.set(batch, file);
      pendingBytes += batch.bytes;
      if (batch.isCatchingUp || !batch.cursor.reachedEnd || pendingBytes >= options.getBatchBytes())
        yield* commitPendingBatches();
      if (conflictedFiles.has(file.path)) break;
    }
  }
  yield* commitPendingBatches();
  if (conflictedFiles.size > 0) yield* ingestFiles(options, conflictedFiles.values(), ancestors);
}

async function* readFileBatches(
  { store, getBatchBytes }: IngestOptions,
  file: TranscriptFile,
): AsyncGenerator<Batch | { path: string; why: string }> {
  try {
    const [source, cursor] = [getTranscriptSource(file), store.cursors.get(file.path)];
    if (source.kind === "sqlite") {
      const { readDatabaseBatches } = await import("../agents/sources/sqlite.ts");
      yield* readDatabaseBatches(source, file, cursor, getBatchBytes);
    } else yield* readJsonlBatches(source, file, cursor, getBatchBytes);
  } catch (error) {
    const why = describeFileError(error);
    if (why !== null) yield { path: file.path, why };
  }
}

function removeSecretPathsFromBatch({ threads }: Batch, isSecret: SecretPredicate): void {
  for (const { events } of threads)
    for (const event of events)
      if ((event.type === "call" || event.type === "verdict") && event.effect)
        removeSecretPaths(event.effect, isSecret);
}

/** The thread that the batch's events may have been copied from. */
function findOriginThreadId({ threads }: Batch): string | null {
  for (const { events } of threads)
    for (const event of events)
      if ((event.type === "call" || event.type === "request") && event.copiedFromThread !== null)
        return event.copiedFromThread;
  return null;
}
