import type { RouteDecision } from "../../model/task-record.ts";
import { normalizeModelId } from "../../pricing/model-id.ts";
import type { ReadContext } from "../../store/context.ts";

/** Names that an agent resolves to a model id, so the price is unknown until its first request. */
const MODEL_ALIAS_PATTERN = /^(default|auto|best|opus|sonnet|haiku|fable|pro|flash)|^[a-z]+(:\w+)?$/;

/** The model that a route would run, if that is known before launch and has no price. */
export function findUnpricedModel(
  { store, getPrice, now }: ReadContext,
  requestedModel: string | null,
  { route, sessionId }: RouteDecision,
): string | undefined {
  const isModelId = requestedModel !== null && !MODEL_ALIAS_PATTERN.test(normalizeModelId(requestedModel));
  const resumed = route === "append" && sessionId !== null ? store.threads.find(sessionId) : undefined;
  const model = resumed?.contextState?.model ?? (isModelId ? requestedModel : undefined);
  return model !== undefined && getPrice(model, now) === null ? model : undefined;
}
