import type { Session } from "../../proto/session.ts";
import { toIsoString, toIsoStringOrNull } from "../base/clock.ts";
import { roundFloatError } from "../base/statistics.ts";
import type { Thread } from "../model/thread.ts";
import { LIFETIME_MS } from "../model/thread.ts";
import { capLimitByWindow } from "../routing/route-choice.ts";
import { getBusyReason, hasTranscriptOnDisk } from "../sessions/availability.ts";
import { buildSessionCostContext, getContextState, getContextWindow } from "../sessions/session-context.ts";
import type { ReadContext } from "../store/context.ts";
import { buildWaitResponse } from "../tasks/keep-warm/waits.ts";

export function buildSessionResponse(context: ReadContext, thread: Thread): Session {
  const { store, now } = context;
  const { id, agent, cwd } = thread;
  const busy = getBusyReason(context, store.threads.listWithDescendants(id));
  const wait = buildWaitResponse(context, thread);
  const window = getContextWindow(context, thread);
  const contextState = getContextState(context, thread);
  const expiry =
    contextState === null || contextState.cachedAt === null
      ? null
      : contextState.cachedAt + LIFETIME_MS[contextState.lifetime];
  const weights = contextState && buildSessionCostContext(context, contextState, null, now).weights;
  const computeResumeCost = (weight: number) => {
    const cost = weight * (contextState?.context ?? 0);
    return {
      cost: roundFloatError(cost),
      usd: weights?.usdPerUnit == null ? null : roundFloatError(cost * weights.usdPerUnit),
    };
  };
  return {
    id,
    agent,
    cwd,
    label: store.tasks.getSessionAttributes(id).label,
    model: contextState?.model ?? null,
    state: !hasTranscriptOnDisk(thread) ? "gone" : wait ? "waiting" : busy ? "busy" : "idle",
    why: busy?.why ?? null,
    taskId: busy?.taskId ?? null,
    context: contextState?.context ?? null,
    contextEstimated: contextState?.estimated ?? false,
    window,
    appendLimit: capLimitByWindow(context.settings.appendLimit, window),
    handoffLimit: capLimitByWindow(context.settings.handoffLimit, window),
    warm: now < (expiry ?? -Infinity),
    cacheExpiresAt: toIsoStringOrNull(expiry),
    warmReturn: weights && computeResumeCost(weights.readWeight),
    coldReturn: weights && computeResumeCost(weights.writeWeight),
    wait,
    lastActiveAt: toIsoString(thread.lastAt),
  };
}
