import type { TranscriptFile, TranscriptRoot } from "../../agents/transcript-finder.ts";
import type { IngestProgress } from "../ingest.ts";
import type { PendingFile } from "../scan.ts";

/** What a worker needs to open the store and find transcripts. */
export interface ImportSetup {
  store: string;
  roots: TranscriptRoot[];
  secretPatterns: string[];
}

/** A partition to read, or whether to commit in small batches because routes are arriving. */
export type WorkerCommand = { setup: ImportSetup; files: TranscriptFile[] } | { lowLatency: boolean };
export type WorkerMessage = IngestProgress | "done";

/** Fewer commits are faster, but a route may have to wait for one. */
export const BATCH_BYTES = { highThroughput: 16 << 20, lowLatency: 256 << 10 };

/** Opening and recording a file takes about as long as reading this much of it. */
const FILE_OVERHEAD_BYTES = 8 << 10;

export const estimateWorkBytes = (files: PendingFile[]): number =>
  files.reduce((sum, { unreadBytes }) => sum + unreadBytes + FILE_OVERHEAD_BYTES, 0);

/** A partition holds at most this share of the work that is left, so that all workers finish together. */
const MAX_PARTITION_SHARE = 1 / 12;
const MIN_PARTITION_BYTES = 2 << 20;

/** Splits a backlog into partitions of at most about one commit, largest files first. */
export function partitionBacklog(backlog: PendingFile[]): PendingFile[][] {
  const partitions: PendingFile[][] = [];
  let remainingBytes = estimateWorkBytes(backlog);
  let freeBytes = 0;
  for (const file of backlog.toSorted((a, b) => b.unreadBytes - a.unreadBytes)) {
    if (freeBytes <= 0) {
      partitions.push([]);
      freeBytes = Math.min(BATCH_BYTES.highThroughput, MIN_PARTITION_BYTES + MAX_PARTITION_SHARE * remainingBytes);
    }
    partitions.at(-1)?.push(file);
    const workBytes = estimateWorkBytes([file]);
    freeBytes -= workBytes;
    remainingBytes -= workBytes;
  }
  return partitions;
}
