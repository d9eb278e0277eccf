import { DAY } from "../../proto/duration.ts";
import type { SilentTranscripts } from "../../proto/health.ts";
import type { TranscriptFinder } from "../agents/transcript-finder.ts";
import { getTranscriptSource } from "../agents/transcript-finder.ts";
import { toIsoString } from "../base/clock.ts";
import type { ReadContext } from "../store/context.ts";

/** A session that ended before its first response is smaller than this, instructions included. */
const MIN_TRANSCRIPT_BYTES = 64 << 10;
const RECENT_MS = 30 * DAY;
const MAX_LISTED = 20;

/** Recent transcripts of some size in which no request was found: the sign of a format that has changed. */
export function findTranscriptsWithoutUsage(
  { store: { cursors, threads }, now }: ReadContext,
  finder: TranscriptFinder,
): SilentTranscripts {
  const recent = [...cursors.listModifiedSince(now - RECENT_MS, MIN_TRANSCRIPT_BYTES)].filter(
    // A file that all sessions share reports an unknown format by itself.
    ({ path }) => !finder.findByPath(path).some((file) => getTranscriptSource(file).isShared),
  );
  const silent = recent
    .filter(({ path }) => !cursors.get(path)?.threads.some(([threadId]) => threads.find(threadId)?.rowCounts.requests))
    .sort((a, b) => b.modifiedAt - a.modifiedAt);
  return {
    checked: recent.length,
    silent: silent.length,
    latest: silent.slice(0, MAX_LISTED).map(({ path, modifiedAt }) => ({ path, writtenAt: toIsoString(modifiedAt) })),
  };
}
