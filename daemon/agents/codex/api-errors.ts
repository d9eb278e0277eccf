import type { JsonObject } from "../../base/json.ts";
import { asString } from "../../base/json.ts";
import type { ThreadSummary } from "../../model/events.ts";
import { recordApiRejection } from "../../model/thread.ts";
/** `error` is that of the event that ends a turn. */
export function recordErrorIfRejection(summary: ThreadSummary, { codex_error_info: kind, message }: JsonObject): void {
  const text = asString(message) ?? "";
  const hasOverflowed = kind === "context_window_exceeded" || text.includes("context_length_exceeded");
  const isInvalid =
    kind === "bad_request" || (text.includes("invalid_request_error") && !/api_key|model_not_found/.test(text));
  if (hasOverflowed || isInvalid) recordApiRejection(summary, hasOverflowed);
}
