import { getPromptSize } from "../../../proto/prompt-size.ts";
import type { Tokens } from "../../../proto/usage.ts";

/** The latest keys of one file, each with the number of times that it occurred. */
export type RecentKeys = [key: string, count: number][];

/** For the file of one session. A log that all sessions share keeps more. */
const MAX_RECENT_KEYS = 32;

/** A transcript's response has no id in common with the logs, so its session and counts identify it. */
export function allocateRequestKey(
  recentKeys: RecentKeys,
  sessionId: string,
  tokens: Tokens,
  maxKeys = MAX_RECENT_KEYS,
): string {
  const key = `${sessionId} ${getPromptSize(tokens)} ${tokens.cacheRead} ${tokens.output}`;
  const index = recentKeys.findLastIndex(([other]) => other === key);
  const count = index < 0 ? 0 : (recentKeys.splice(index, 1)[0]?.[1] ?? 0);
  if (recentKeys.push([key, count + 1]) > maxKeys) recentKeys.shift();
  return `${key} ${count}`;
}
