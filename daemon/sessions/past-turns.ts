import type { ContextState } from "../model/events.ts";
import type { PriceLookup } from "../model/price.ts";
import type { RequestRow } from "../model/rows.ts";
import type { Observation } from "../model/shape.ts";
import type { Thread } from "../model/thread.ts";
import { getContextStateAfter, LIFETIME_MS } from "../model/thread.ts";
import { SessionTurns, type TurnRows } from "../store/session-turns.ts";
import type { ReadonlyStore } from "../store/store.ts";
import { buildWorkloadObservation } from "./observation.ts";
import { isMainChainWithContext } from "./requests.ts";

/** A transcript turn used as a task sample. It is related to the earlier turns of its session. */
export interface PastTurn {
  at: number;
  /** No turn has begun after it. */
  latest: boolean;
  /** The session's context before the turn; null if the turn opened it. */
  context: number | null;
  /** The session as the turn left it. */
  contextState: ContextState;
  observation: Observation;
}

/** Those among a session's last `limit` turns that made a request. */
export function listPastTurns(
  store: ReadonlyStore,
  session: Thread,
  getPrice: PriceLookup,
  limit = Infinity,
): PastTurn[] {
  const turns = new SessionTurns(store, session.id);
  const starts = turns.listStartTimes();
  const from = starts.slice(-limit)[0] ?? 0;
  const latest = starts.at(-1);
  const all = turns.listRows((begunAt) => begunAt >= from, false);
  const byTurn = new Map<number, Omit<TurnRows, "calls">>();
  for (const request of all.requests) {
    const work = byTurn.get(request.begunAt) ?? { requests: [], compactions: [] };
    work.requests.push(request);
    byTurn.set(request.begunAt, work);
  }
  for (const compaction of all.compactions)
    if (!compaction.subagent) byTurn.get(compaction.begunAt)?.compactions.push(compaction);

  const pastTurns: PastTurn[] = [];
  let before: RequestRow | undefined;
  let contextState: ContextState | null = null;
  for (const [at, work] of [...byTurn].sort(([a], [b]) => a - b)) {
    // A fork's first turn follows requests that its parent owns.
    before ??= turns.findRequestBefore(at);
    contextState ??= before ? getContextStateAfter(before, null) : null;
    const workObservation = buildWorkloadObservation(work, before, getPrice);
    const pause = before ? Math.max(0, at - before.sentAt) : null;
    const previousRequest = before;
    const compacted =
      previousRequest !== undefined &&
      all.compactions.some(
        (compaction) => !compaction.subagent && compaction.at > previousRequest.at && compaction.at <= at,
      );
    const lifetime = contextState?.lifetime;
    const main = work.requests.filter(isMainChainWithContext);
    for (const request of main) contextState = getContextStateAfter(request, contextState);
    const [first] = main;
    if (!workObservation || !contextState || !first) continue;
    const observation = {
      ...workObservation,
      related: previousRequest !== undefined,
      pause,
      lifetime: LIFETIME_MS[lifetime ?? contextState.lifetime],
      note: null,
    };
    pastTurns.push({
      at,
      latest: at === latest,
      context: compacted ? first.context - first.tokens.output : (previousRequest?.context ?? null),
      contextState,
      observation,
    });
    before = main.at(-1);
  }
  return pastTurns;
}
