import type { Outlook } from "../../proto/session.ts";
import { roundFloatError } from "../base/statistics.ts";
import { buildRoutingCandidate } from "../estimation/candidates.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { buildRoutingInput } from "../estimation/routing-input.ts";
import { getBilledPromptSize } from "../model/request.ts";
import { DEFAULT_LANE } from "../model/task-record.ts";
import type { Thread } from "../model/thread.ts";
import { UsageAccumulator } from "../pricing/cost.ts";
import { chooseAndExplainRoute } from "../routing/route-choice.ts";
import { buildSessionCostContext, getContextState } from "../sessions/session-context.ts";
import type { ReadContext } from "../store/context.ts";
import { buildTaskResponse } from "../tasks/view.ts";
import { buildSessionResponse } from "./session-view.ts";

/** A session's cost, and whether its next task should start fresh. */
export function buildSessionCostOutlook(context: EstimationContext, thread: Thread): Outlook {
  const { store, getPrice } = context;
  const task = store.tasks.findLeaseholder(thread.id);
  const accumulator = new UsageAccumulator();
  for (const threadNumber of store.threads.listNumbersWithDescendants(thread.number))
    for (const row of store.history.requests.list(threadNumber))
      if (!row.isCopy) accumulator.add(row, getPrice(row.model, row.at));
  return {
    session: buildSessionResponse(context, thread),
    usage: accumulator.toUsage(),
    freshStart: estimateFreshStartCost(context, thread),
    task: task ? buildTaskResponse(context, task) : null,
    next: predictNextRoute(context, thread, task?.lane ?? DEFAULT_LANE),
  };
}

/** The route that a related task would get now, were the session free. */
function predictNextRoute(context: EstimationContext, thread: Thread, lane: string): Outlook["next"] {
  const contextState = getContextState(context, thread);
  if (!contextState) return null;
  const { agent, cwd } = thread;
  const taskSpec = { agent, cwd: cwd ?? "/", lane, label: null, model: null, relation: null, expectedRequests: null };
  const { route, reason } = chooseAndExplainRoute(
    buildRoutingInput(
      context,
      taskSpec,
      [buildRoutingCandidate(context, taskSpec, thread, contextState, context.now)],
      thread,
    ),
  );
  return { route, reason };
}

/** A fresh session is taken to start with the prompt that this one did, written to the cache. */
export function estimateFreshStartCost(context: ReadContext, thread: Thread): Outlook["freshStart"] {
  if (!thread.contextState) return null;
  const first = context.store.history.requests
    .getPage([thread.number, 0])
    .find(({ chain, context: tokens }) => chain === "main" && tokens > 0);
  const { writeWeight, usdPerUnit } = buildSessionCostContext(
    context,
    { ...thread.contextState, context: 0 },
    null,
    context.now,
  ).weights;
  const cost = writeWeight * (first ? getBilledPromptSize(first) : context.settings.guessStartTokens);
  return { cost: roundFloatError(cost), usd: usdPerUnit === null ? null : roundFloatError(cost * usdPerUnit) };
}
