import { DAY } from "../../proto/duration.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import type { TranscriptFile } from "../agents/transcript-finder.ts";
import type { PendingFile } from "./scan.ts";

/** A question that needs no tool call, and no request from before `since`. */
export interface TotalsScope {
  since: number;
}

/** A file's modification time may be set by another clock than that of its lines. */
const CLOCK_SKEW_MS = DAY;
/** A file that has outlived its agent's retention by more than this is evidently being kept. */
const DELETION_MARGIN_MS = 7 * DAY;

export function isNearDeletion({ agent }: TranscriptFile, ageMs: number): boolean {
  const { retentionMs = Infinity } = getAgentAdapter(agent);
  return Math.abs(ageMs - retentionMs) < DELETION_MARGIN_MS;
}

/**
 * The files that can hold a request in scope, and those that must be read in full before they are deleted. The newest
 * is always among them, to show when work was last done.
 */
export function selectFilesInScope(backlog: PendingFile[], { since }: TotalsScope): PendingFile[] {
  const newest = backlog.reduce((latest, { modifiedAt }) => Math.max(latest, modifiedAt), 0);
  return backlog.filter(
    ({ modifiedAt, skipsDetail }) => !skipsDetail || modifiedAt >= Math.min(since - CLOCK_SKEW_MS, newest),
  );
}
