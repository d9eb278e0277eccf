import type { JsonObject } from "../../base/json.ts";
import { asObject, asPositiveNumber, isObject } from "../../base/json.ts";
import { getUsageSignature } from "./usage.ts";
// CLIs with no usage records report only a running total. Its lines repeat, and forks and subagents inherit them.

export interface TokenCountState {
  /** The thread whose running total this file may continue. `isCertain`: it does, since this is a fork. */
  origin: { threadId: string; isCertain: boolean } | null;
  /** The latest running total. */
  total: JsonObject | null;
  /** The signature of the latest usage record, which the next turn's first line may repeat. */
  lastRecord: string | null;
  /** The latest time by which the next response cannot have been requested: the header, a turn's start or a count. */
  previousAt: number;
  /** What the response items so far hold: nothing, only input to the model, or also its output. */
  items: "none" | "input" | "output";
}

export interface TokenCount {
  /** The running total's signature. */
  id: string;
  usage: JsonObject;
  isRepeat: boolean;
  /** It is the file's first count, and may be the last of the thread `origin`. */
  mayRepeatOrigin: boolean;
  /** It cannot be a response to this thread. */
  isLikelyCopy: boolean;
  /** It has only a total, which includes an unknown amount inherited from `origin`. */
  hasUnknownBaseline: boolean;
}

/** No response arrives this quickly, but copied lines are written back to back. */
const MAX_COPY_INTERVAL_MS = 5;

export const createTokenCountState = (): TokenCountState => ({
  origin: null,
  total: null,
  lastRecord: null,
  previousAt: 0,
  items: "none",
});

export function consumeTokenCountLine(state: TokenCountState, info: JsonObject, at: number): TokenCount {
  const { origin, total: previousTotal } = state;
  const total = asObject(info.total_token_usage);
  const usage = isObject(info.last_token_usage) ? info.last_token_usage : subtractUsage(total, previousTotal ?? {});
  const [id, usageSignature] = [getUsageSignature(total), getUsageSignature(usage)];
  const isFirst = previousTotal === null;
  const tokenCount = {
    id,
    usage,
    isRepeat: (!isFirst && id === getUsageSignature(previousTotal)) || usageSignature === state.lastRecord,
    // A subagent that starts from zero can equal its parent's first total by chance.
    mayRepeatOrigin: isFirst && origin !== null && (origin.isCertain || id !== usageSignature),
    isLikelyCopy: at - state.previousAt <= MAX_COPY_INTERVAL_MS || state.items === "input",
    hasUnknownBaseline: isFirst && origin?.isCertain === true && !isObject(info.last_token_usage),
  };
  state.total = pickTokenCounts(total);
  state.previousAt = at;
  return tokenCount;
}

/** The counts alone, since the parser's state is stored. */
const pickTokenCounts = (usage: JsonObject): Record<string, number> => ({
  input_tokens: asPositiveNumber(usage.input_tokens) ?? 0,
  cached_input_tokens: asPositiveNumber(usage.cached_input_tokens) ?? 0,
  cache_write_input_tokens: asPositiveNumber(usage.cache_write_input_tokens) ?? 0,
  output_tokens: asPositiveNumber(usage.output_tokens) ?? 0,
  reasoning_output_tokens: asPositiveNumber(usage.reasoning_output_tokens) ?? 0,
});

/** A total that fell has restarted from zero, as it does on a resume in old CLIs. */
function subtractUsage(total: JsonObject, previous: JsonObject): JsonObject {
  const differences = Object.entries(pickTokenCounts(total)).map(
    ([field, count]) => [field, count - (asPositiveNumber(previous[field]) ?? 0)] as const,
  );
  return differences.some(([, difference]) => difference < 0) ? total : Object.fromEntries(differences);
}
