import { HOUR } from "../../proto/duration.ts";
import type { ContextState } from "../model/events.ts";
import type { CostWeights, SessionContext } from "../model/session-context.ts";
import type { Thread } from "../model/thread.ts";
import { LIFETIME_MS } from "../model/thread.ts";
import { EXTENDED_WINDOW, getModelWindow, hasExtendedWindow } from "../pricing/context-window.ts";
import { getModelWeights } from "../pricing/cost.ts";
import { matchesModel } from "../pricing/model-id.ts";
import type { ReadContext } from "../store/context.ts";

/** The thread's context state, with the cache time of any later ping. */
export function getContextState({ store }: ReadContext, { id, contextState }: Thread): ContextState | null {
  const { pingedAt } = store.tasks.getSessionAttributes(id);
  return contextState && pingedAt !== null && pingedAt >= contextState.at
    ? { ...contextState, cachedAt: pingedAt }
    : contextState;
}

/** Each model has its own cache, so the session is cold for a different `requestedModel`. */
export function buildSessionCostContext(
  context: ReadContext,
  contextState: ContextState,
  requestedModel: string | null,
  at: number,
): SessionContext {
  const model = resolveModel(requestedModel, contextState.model);
  const pause =
    model === contextState.model && contextState.cachedAt !== null ? Math.max(0, at - contextState.cachedAt) : null;
  const lifetime = LIFETIME_MS[contextState.lifetime];
  return {
    tokens: contextState.context,
    pause,
    lifetime,
    weights: getCostWeights(context, model, lifetime, contextState.context),
  };
}

/** The model that a task will use in a session whose model is `sessionModel`. */
export function resolveModel(requestedModel: string | null, sessionModel: string | null): string | null {
  if (requestedModel === null || sessionModel === null) return requestedModel ?? sessionModel;
  return matchesModel(requestedModel, sessionModel) ? sessionModel : requestedModel;
}

export function getCostWeights(
  { getPrice, now }: ReadContext,
  model: string | null,
  lifetime: number,
  prompt = 0,
): CostWeights {
  const price = model === null ? null : getPrice(model, now);
  const { cacheRead, cacheWrite5m, cacheWrite1h, output } = getModelWeights(price, prompt);
  const usdPerUnit = price ? price.rates.input / 1e6 : null;
  return {
    readWeight: cacheRead,
    writeWeight: lifetime >= HOUR ? cacheWrite1h : cacheWrite5m,
    outputWeight: output,
    usdPerUnit,
  };
}

/** The CLI's own figure where it logs one, else the model's. */
export function getContextWindow(
  { getPrice }: ReadContext,
  { window, contextState, reportedTotals }: Thread,
  model: string | null = null,
): number | null {
  if (!contextState || window !== null) return window;
  const requestedWindow = model === null ? null : getModelWindow(getPrice, model, contextState.at);
  if (requestedWindow !== null) return requestedWindow;
  // A response names its model without the [1m] suffix, so the suffix shows only in the totals, or in the size.
  const modelWindow = getModelWindow(getPrice, contextState.model, contextState.at);
  const isExtended =
    contextState.context > (modelWindow ?? Infinity) ||
    reportedTotals?.models.some(({ model }) => hasExtendedWindow(model) && matchesModel(model, contextState.model));
  return isExtended ? Math.max(EXTENDED_WINDOW, modelWindow ?? 0) : modelWindow;
}
