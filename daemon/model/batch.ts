import type { Cursor } from "./cursor.ts";
import type { ThreadSummary, TranscriptEvent } from "./events.ts";

/** One thread's part of a batch. */
export interface ThreadBatch {
  summary: ThreadSummary;
  /** The turn in progress where the batch begins. */
  initialTurnId: string | null;
  events: TranscriptEvent[];
}

/** The events of a byte range of one file, and the cursor that must be committed with them. */
export interface Batch {
  path: string;
  /** The agent directory that the file is in. */
  sourceDirectory: string;
  bytes: number;
  /** The file's creation time: of two files that hold a request, the older one owns it. */
  createdAt: number;
  threads: ThreadBatch[];
  cursor: Cursor;
  /** It adds tool calls to an earlier part of the file, so its summaries are older than the stored threads. */
  isCatchingUp?: boolean;
}
