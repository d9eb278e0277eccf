import { getPromptSize } from "../../proto/prompt-size.ts";
import type { Tokens } from "../../proto/usage.ts";
import type { ApiRequest } from "../model/events.ts";
import type { RequestRow } from "../model/rows.ts";
/** Merges another line or copy of the same response into its row. */
export function mergeRequest(row: RequestRow, update: ApiRequest): void {
  if (shouldReplacePromptCounts(row, update)) {
    const cacheWrites = update.tokens.cacheWrite5m + update.tokens.cacheWrite1h;
    // Only some lines split the writes by lifetime.
    const cacheWrite1h = Math.min(cacheWrites, Math.max(row.tokens.cacheWrite1h, update.tokens.cacheWrite1h));
    const output = Math.max(row.tokens.output, update.tokens.output);
    row.tokens = { ...update.tokens, cacheWrite5m: cacheWrites - cacheWrite1h, cacheWrite1h, output };
    row.context = update.context;
    row.isUnverified = false;
  } else if (update.tokens.output > row.tokens.output) {
    row.context += update.tokens.output - row.tokens.output;
    row.tokens = { ...row.tokens, output: update.tokens.output };
  }
  row.webSearches = Math.max(row.webSearches, update.webSearches);
  mergeResponseSizes(row, update);
  if (update.thinkingTokens !== null) row.thinkingTokens = Math.max(row.thinkingTokens ?? 0, update.thinkingTokens);
  // Only the final line of a response has these.
  if (update.mode !== "standard") row.mode = update.mode;
  row.thinkingHidden ||= update.thinkingHidden;
  row.usOnly ||= update.usOnly;
  row.lowerBound &&= update.lowerBound;
}

export function mergeResponseSizes(row: RequestRow, update: ApiRequest): void {
  row.thinkingBytes = Math.max(row.thinkingBytes, update.thinkingBytes);
  row.replyBytes = Math.max(row.replyBytes, update.replyBytes);
  row.toolBytes = Math.max(row.toolBytes, update.toolBytes);
}

/**
 * A gateway may open a stream with other prompt counts than it ends with, so the line that is furthest into the response
 * is right. The order is total, so the result does not depend on which file is read first.
 */
function shouldReplacePromptCounts(row: RequestRow, update: ApiRequest): boolean {
  const [stored, updated] = [row.tokens, update.tokens];
  // A fork zeroes the counts of the messages that a compaction kept.
  if (getPromptSize(updated) === 0) return false;
  if (getPromptSize(stored) === 0) return true;
  const progress = updated.output - stored.output || Number(row.lowerBound) - Number(update.lowerBound);
  if (progress !== 0 || row.isUnverified) return progress >= 0;
  const countCachedTokens = (tokens: Tokens) => getPromptSize(tokens) - tokens.input;
  return (countCachedTokens(updated) - countCachedTokens(stored) || updated.input - stored.input) >= 0;
}

/** The union of two lists of source ids. */
export function mergeSources(stored: string | null, added: string | null): string | null {
  if (stored === null || added === null || stored === added) return stored ?? added;
  return [...new Set(`${stored},${added}`.split(","))].sort().join();
}
