import { MINUTE } from "../../proto/duration.ts";
import { getPricedUsd } from "../../proto/format.ts";
import type { Savings } from "../../proto/savings.ts";
import { roundFloatError, sumBy } from "../base/statistics.ts";
import type { HeldPrompt } from "../model/agent-change.ts";
import { UsageAccumulator } from "../pricing/cost.ts";
import type { ReadContext } from "../store/context.ts";
import type { TurnRows } from "../store/session-turns.ts";
import { SessionTurns } from "../store/session-turns.ts";

type Choice = Savings["heldPrompts"][number]["choice"];

/** A request that comes later than this is not an answer to the hold. */
const MAX_CHOICE_DELAY_MS = 15 * MINUTE;

/** What users did after a prompt was held, as their transcripts show it. */
export function summarizeHeldPrompts(context: ReadContext): Savings["heldPrompts"] {
  const outcomes = context.store.agentChanges
    .listHeldPrompts()
    .map((prompt) => ({ ...prompt, ...inferChoiceAfterHold(context, prompt) }));
  return Array.from(
    Map.groupBy(outcomes, ({ choice }) => choice),
    ([choice, group]) => ({
      choice,
      prompts: group.length,
      usd: roundFloatError(sumBy(group, ({ usd }) => usd)),
      estimatedUsd: roundFloatError(sumBy(group, ({ estimatedUsd }) => estimatedUsd)),
    }),
  );
}

function inferChoiceAfterHold(
  { store, getPrice }: ReadContext,
  { sessionId, at }: HeldPrompt,
): { choice: Choice; usd: number } {
  const isSoonAfterHold = (time: number) => time >= at && time - at < MAX_CHOICE_DELAY_MS;
  const listRowsAfterHold = (id: string) => new SessionTurns(store, id).listRows(isSoonAfterHold, false);
  const sumUsdThroughFirstMainRequest = ({ requests }: TurnRows) => {
    const accumulator = new UsageAccumulator();
    const firstMain = requests.findIndex(({ chain, subagent }) => chain === "main" && !subagent);
    for (const request of firstMain < 0 ? requests : requests.slice(0, firstMain + 1))
      accumulator.add(request, getPrice(request.model, request.at));
    return getPricedUsd(accumulator.toUsage());
  };
  const own = listRowsAfterHold(sessionId);
  if (own.compactions.some(({ manual }) => manual))
    return { choice: "compacted", usd: sumUsdThroughFirstMainRequest(own) };
  if (own.requests.length > 0) return { choice: "carriedOn", usd: sumUsdThroughFirstMainRequest(own) };
  const session = store.threads.find(sessionId);
  for (const thread of session?.cwd ? store.threads.listRecentSessions(session.agent, session.cwd) : []) {
    if (thread.lastAt < at) break;
    if (isSoonAfterHold(thread.firstAt) && thread.rowCounts.requests > 0)
      return { choice: "startedFresh", usd: sumUsdThroughFirstMainRequest(listRowsAfterHold(thread.id)) };
  }
  return { choice: "none", usd: 0 };
}
