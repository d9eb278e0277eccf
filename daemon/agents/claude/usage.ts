import { getPromptSize } from "../../../proto/prompt-size.ts";
import type { Tokens } from "../../../proto/usage.ts";
import type { JsonObject } from "../../base/json.ts";
import { asArray, asIdentifier, asObject, asPositiveNumber } from "../../base/json.ts";
import type { ApiRequest, Chain, ReportedTotals } from "../../model/events.ts";
import { readTokenCount } from "../sources/fields.ts";

/**
 * The flat write total is authoritative: a zeroed copy keeps its old split, and a server may split less than it wrote.
 * The remainder has the `requested` lifetime.
 */
function parseTokens(usage: JsonObject, requested: unknown): Tokens {
  const written = readTokenCount(usage.cache_creation_input_tokens);
  const split = asObject(usage.cache_creation);
  const stated = readTokenCount(split.ephemeral_1h_input_tokens);
  const implied = requested === "1h" ? written - readTokenCount(split.ephemeral_5m_input_tokens) : 0;
  const cacheWrite1h = Math.min(written, Math.max(stated, implied));
  return {
    input: readTokenCount(usage.input_tokens),
    cacheRead: readTokenCount(usage.cache_read_input_tokens),
    cacheWrite5m: written - cacheWrite1h,
    cacheWrite1h,
    output: readTokenCount(usage.output_tokens),
  };
}

const isModelAttempt = ({ type }: JsonObject) => type === "message" || type === "fallback_message";

export function parseRequest(
  line: JsonObject,
  usage: JsonObject,
  model: string,
  chain: Chain,
  at: number,
  sentAt: number,
): ApiRequest {
  const tokens = parseTokens(usage, line.promptCacheRequested);
  // With several iterations the top level is their sum, and only the last one's size is the context.
  const last = asArray(usage.iterations).findLast((iteration) => isModelAttempt(asObject(iteration)));
  const contextTokens = last && getPromptSize(tokens) > 0 ? parseTokens(asObject(last), null) : tokens;
  const thinking = asObject(usage.output_tokens_details).thinking_tokens;
  return {
    at,
    sentAt,
    model,
    version: asIdentifier(line.version),
    branch: asIdentifier(line.gitBranch),
    mode: usage.speed === "fast" ? "fast" : "standard",
    usOnly: usage.inference_geo === "us",
    chain,
    tokens,
    context: getPromptSize(contextTokens) + contextTokens.output,
    webSearches: readTokenCount(asObject(usage.server_tool_use).web_search_requests),
    thinkingTokens: thinking === undefined ? null : readTokenCount(thinking),
    thinkingHidden: false,
    thinkingBytes: 0,
    replyBytes: 0,
    toolBytes: 0,
    lowerBound: false,
  };
}

/**
 * Advisor and compaction iterations are billed on top of the message that carries them. So is each attempt that another
 * model made before a server-side fallback, unless it was refused before any output.
 */
export function parseExtraIterations(
  line: JsonObject,
  usage: JsonObject,
  carrier: ApiRequest,
): [index: number, ApiRequest][] {
  const extras: [number, ApiRequest][] = [];
  if (usage.iterations === undefined) return extras;
  const iterations = asArray(usage.iterations).map(asObject);
  const fallbackIndex = iterations.findLastIndex(({ type }) => type === "fallback_message");
  const answeringModel = iterations[fallbackIndex]?.model ?? carrier.model;
  for (const [index, iteration] of iterations.entries()) {
    const isEarlierAttempt = index < fallbackIndex && isModelAttempt(iteration) && iteration.model !== answeringModel;
    const isSide =
      iteration.type === "advisor_message" || (isEarlierAttempt && readTokenCount(iteration.output_tokens) > 0);
    const chain = isSide ? "side" : iteration.type === "compaction" ? "compaction" : null;
    if (!chain) continue;
    const extra = parseRequest(
      line,
      iteration,
      asIdentifier(iteration.model) ?? (isEarlierAttempt ? "unknown" : carrier.model),
      chain,
      carrier.at,
      carrier.sentAt,
    );
    extras.push([index, { ...extra, usOnly: carrier.usOnly }]);
  }
  return extras;
}

export function parseReportedTotals(line: JsonObject): ReportedTotals {
  const models = Object.entries(asObject(line.modelUsage)).map(([model, entry]) => {
    const usage = asObject(entry);
    // These are running totals, so the per-request bound of `readTokenCount` does not apply.
    const readTotal = (field: string) => asPositiveNumber(usage[field]) ?? 0;
    const cacheWrite1h = readTotal("cacheCreationEphemeral1hInputTokens");
    const tokens = {
      input: readTotal("inputTokens"),
      cacheRead: readTotal("cacheReadInputTokens"),
      cacheWrite5m: Math.max(0, readTotal("cacheCreationInputTokens") - cacheWrite1h),
      cacheWrite1h,
      output: readTotal("outputTokens"),
    };
    return { model, tokens, usd: asPositiveNumber(usage.costUSD) };
  });
  return { startedAt: asPositiveNumber(line.startTime), models };
}
