import { getPromptSize } from "../../proto/prompt-size.ts";
import type { ApiRequest } from "./events.ts";

export type BillableRequest = Pick<
  ApiRequest,
  "model" | "tokens" | "context" | "mode" | "usOnly" | "webSearches" | "lowerBound"
>;

/** A request of several iterations reports their sum, but no single prompt was larger than its context. */
export const getBilledPromptSize = ({ tokens, context }: BillableRequest): number =>
  Math.min(getPromptSize(tokens), context);
