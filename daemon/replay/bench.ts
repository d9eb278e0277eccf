import { statSync } from "node:fs";
import type { Bench } from "../../proto/backtest.ts";
import { toIsoString } from "../base/clock.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { buildRoutingInput } from "../estimation/routing-input.ts";
import { DEFAULT_LANE } from "../model/task-record.ts";
import type { Thread } from "../model/thread.ts";
import { getInputTokenPrice, UsageAccumulator } from "../pricing/cost.ts";
import { estimateRouteCost } from "../routing/route-choice.ts";
import { listLatestSessions } from "../sessions/latest-sessions.ts";
import { getMostUsedModel, isMainChain } from "../sessions/requests.ts";
import { SessionTurns } from "../store/session-turns.ts";

const MIN_TRANSCRIPT_BYTES = 200_000;
const CAVEAT =
  "A dry run. Each transcript is taken as one task in a fresh session; the forecast alone is told its number of requests. " +
  "It cannot show what the other route would have cost.";

const getTranscriptBytes = ({ primaryFile }: Thread) =>
  statSync(primaryFile.path, { throwIfNoEntry: false })?.size ?? 0;

/** The five newest transcripts over MIN_TRANSCRIPT_BYTES, each with its measured cost and today's estimate. */
export function compareEstimatedAndMeasuredCosts(context: EstimationContext): Bench {
  const { store, getPrice } = context;
  const sessions = listLatestSessions(
    context,
    { limit: 5 },
    (thread) => thread.contextState !== null && getTranscriptBytes(thread) > MIN_TRANSCRIPT_BYTES,
  );
  const transcripts = sessions.map((thread) => {
    const { id: sessionId, agent, cwd, lastAt } = thread;
    const { requests } = new SessionTurns(store, sessionId).listRows(() => true);
    const unit = getInputTokenPrice(getPrice(getMostUsedModel(requests.filter(isMainChain)), lastAt));
    const accumulator = new UsageAccumulator();
    for (const request of requests) accumulator.add(request, getPrice(request.model, request.at), unit);

    const [first] = store.tasks.listSpans(sessionId, 0);
    const lane = (first && store.tasks.get(first.task)?.lane) ?? DEFAULT_LANE;
    const taskSpec = {
      agent,
      cwd: cwd ?? "/",
      lane,
      label: null,
      model: null,
      relation: null,
      expectedRequests: Math.max(1, requests.length),
    };
    return {
      ...{
        sessionId,
        agent,
        cwd,
        lastActiveAt: toIsoString(lastAt),
        bytes: getTranscriptBytes(thread),
        measured: accumulator.toUsage(),
      },
      turns: new Set(requests.map(({ begunAt }) => begunAt)).size,
      estimate: estimateRouteCost(buildRoutingInput(context, taskSpec, [], thread), null),
    };
  });
  return { transcripts, caveat: CAVEAT };
}
