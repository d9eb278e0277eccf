import type { Tokens } from "../../../proto/usage.ts";
import type { JsonObject } from "../../base/json.ts";
import { asIdentifier, asObject } from "../../base/json.ts";
import { prefixNonMeteredProvider } from "../../model/billing.ts";
import type { ThreadSummary } from "../../model/events.ts";
import { createThreadSummary } from "../../model/thread.ts";
import type { EventSink } from "../adapter.ts";
import { readTokenCount } from "../sources/fields.ts";
import type { RecordedRequest } from "../sources/thread-recorder.ts";
import { splitPromptTokens, ThreadRecorder } from "../sources/thread-recorder.ts";

/** Thoughts are inside the output on some APIs and outside it on others, and inside the total on all. */
export function parseTokenCounts(prompt: unknown, cached: unknown, output: unknown, total: unknown): Tokens {
  const promptTokens = readTokenCount(prompt);
  return splitPromptTokens(
    promptTokens,
    cached,
    0,
    Math.max(readTokenCount(output), readTokenCount(total) - promptTokens),
  );
}

export const parseUsageMetadataTokens = (usage: JsonObject): Tokens =>
  parseTokenCounts(
    usage.promptTokenCount,
    usage.cachedContentTokenCount,
    usage.candidatesTokenCount,
    usage.totalTokenCount,
  );

export const parseUsageLineTokens = (line: JsonObject): Tokens =>
  parseTokenCounts(line.inputTokens, line.cachedTokens, line.outputTokens, line.totalTokens);

/** Anthropic's cache writes are logged as plain input, which is cheaper. */
export function parseModelFields(name: unknown, authType: unknown): Pick<RecordedRequest, "model" | "lowerBound"> {
  const model = asIdentifier(name);
  // Only a Qwen login has this alias, and some records lack `authType`.
  const provider = asIdentifier(authType) ?? (model === "coder-model" ? "qwen-oauth" : null);
  return { model: model && prefixNonMeteredProvider(model, provider), lowerBound: /claude/.test(model ?? "") };
}

/** The response that a telemetry line reports, if it reports one. */
export function parseTelemetryResponse(line: JsonObject) {
  const event = asObject(asObject(line.systemPayload).uiEvent);
  if (event["event.name"] !== "qwen-code.api_response" || line.forkedFrom) return null;
  const { input_token_count, cached_content_token_count, output_token_count, total_token_count } = event;
  return {
    executionId: asIdentifier(event.execution_id),
    tokens: parseTokenCounts(input_token_count, cached_content_token_count, output_token_count, total_token_count),
    name: event.model,
    authType: event.auth_type,
  };
}

/**
 * The logs hold every request, and a transcript only those of its conversation. So the logs' requests go to a thread of
 * their own as copies, and it ends up owning just those that no transcript has: compression, memories and retries.
 */
export class LoggedRequests {
  readonly #summaries = new Map<string, ThreadSummary>();

  add(sink: EventSink, sessionId: string, cwd: string | null, request: RecordedRequest): void {
    const summary = this.#summaries.getOrInsertComputed(sessionId, () => ({
      ...createThreadSummary("qwen", `${sessionId}/background`, sessionId),
      cwd,
    }));
    const thread = new ThreadRecorder(summary, sink);
    // A task owns turns, so each request has one.
    thread.beginTurn(request.ids.at(-1) ?? "", request.at);
    thread.addRequest({ ...request, chain: "side", isCopy: true });
    summary.turnInProgress = false;
  }

  reportThreads(sink: EventSink): void {
    for (const summary of this.#summaries.values()) sink.updateThread(summary);
    this.#summaries.clear();
  }
}
