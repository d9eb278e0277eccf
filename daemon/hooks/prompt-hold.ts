import { formatCompact, formatUsd } from "../../proto/format.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { isMeter } from "../model/task-record.ts";
import { estimateFreshStartCost } from "../queries/outlook.ts";
import { buildSessionResponse } from "../queries/session-view.ts";

/** Records a hold and returns its reason; null if the prompt may be sent. A context is held once, never for a routed task. */
export function holdPromptIfCostly(context: EstimationContext, sessionId: string): string | null {
  const { store, settings, now } = context;
  const thread = store.threads.find(sessionId);
  const holder = store.tasks.findLeaseholder(sessionId);
  if (!thread?.contextState || (holder && !isMeter(holder))) return null;
  const { at: contextAt, context: contextTokens } = thread.contextState;
  const { warm, coldReturn } = buildSessionResponse(context, thread);
  const [estimatedUsd, freshUsd] = [coldReturn?.usd ?? 0, estimateFreshStartCost(context, thread)?.usd ?? 0];
  if (warm || estimatedUsd - freshUsd < settings.holdAboveUsd || store.agentChanges.hasHeldPrompt(sessionId, contextAt))
    return null;
  store.transaction(({ agentChanges }) => agentChanges.putHeldPrompt(contextAt, { at: now, sessionId, estimatedUsd }));
  return (
    `reckon: this session's cache has expired, so its ${formatCompact(contextTokens)} tokens will cost about ${formatUsd(estimatedUsd)} to send again. ` +
    `A fresh session costs about ${formatUsd(freshUsd)}. To continue, send the prompt again. To start fresh, run /clear first.`
  );
}
