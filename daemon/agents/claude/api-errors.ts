import type { JsonObject } from "../../base/json.ts";
import { asObject } from "../../base/json.ts";
import type { ThreadSummary } from "../../model/events.ts";
import { recordApiRejection } from "../../model/thread.ts";
import { summarizeContent } from "../sources/fields.ts";

const OVERFLOW_MESSAGE = /prompt is too long|context (window|length|limit)|request too large|autocompact is thrashing/i;
/** These have the status 400 too, but say nothing about the session. */
const ACCOUNT_MESSAGE = /credit balance|usage limit|organization/i;

/** `line` is a synthetic assistant line, which the CLI writes in place of a response. */
export function recordErrorIfRejection(summary: ThreadSummary, line: JsonObject): void {
  const { opening } = summarizeContent(asObject(line.message).content);
  if (line.isApiErrorMessage !== true || ACCOUNT_MESSAGE.test(opening)) return;
  const hasOverflowed = OVERFLOW_MESSAGE.test(opening) || line.apiErrorStatus === 413;
  const isInvalid =
    line.apiErrorStatus === 400 || line.error === "invalid_request" || opening.startsWith("API Error: 400");
  if (hasOverflowed || isInvalid) recordApiRejection(summary, hasOverflowed);
}
