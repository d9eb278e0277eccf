import { ReckonError } from "../../proto/error.ts";
import { formatCompact, formatCount, formatPercent, formatUsd, getPricedUsd } from "../../proto/format.ts";
import type { SessionReport } from "../../proto/session-report.ts";
import type { Spend, Usage } from "../../proto/usage.ts";
import { toIsoString } from "../base/clock.ts";
import { mean, roundFloatError, sumBy } from "../base/statistics.ts";
import type { PriceLookup } from "../model/price.ts";
import { getBilledPromptSize } from "../model/request.ts";
import type { RequestRow } from "../model/rows.ts";
import { computeUsd, UsageAccumulator } from "../pricing/cost.ts";
import { SpendAccumulator } from "../pricing/spend.ts";
import { buildSessionResponse } from "../queries/session-view.ts";
import { isMainChainWithContext } from "../sessions/requests.ts";
import type { ReadContext } from "../store/context.ts";
import type { TurnScoped } from "../store/session-turns.ts";
import { SessionTurns } from "../store/session-turns.ts";
import { createUncachedInputFold } from "./cache.ts";
import { createToolResultCostFold } from "./carry.ts";
import { listMissingUsage } from "./fold/missing-usage.ts";
import { Selection } from "./fold/selection.ts";
import { buildThreadTrace } from "./fold/trace.ts";

const TOP_COUNT = 10;
const MAX_TIMELINE_POINTS = 1000;
/** Above this mean context, compacting earlier is likely to pay. */
const LARGE_CONTEXT = 100_000;

/** One session with its subagents: what it cost, and why. */
export function buildSessionReport(context: ReadContext, sessionId: string): SessionReport {
  const { store, getPrice } = context;
  const selection = new Selection(context, { session: sessionId });
  const threads = store.threads.listWithDescendants(sessionId);
  const [session] = threads;
  if (session?.parent !== null)
    throw new ReckonError("not_found", "id: this is a subagent; name the session that it works for");

  const cacheMisses: SessionReport["cacheMisses"] = [];
  const folds = {
    cache: createUncachedInputFold(({ row }, miss) =>
      cacheMisses.push({ ...miss, at: toIsoString(row.at), usd: roundFloatError(miss.usd) }),
    ),
    carry: createToolResultCostFold(TOP_COUNT),
  };
  const total = new SpendAccumulator();
  const subagents: SessionReport["subagents"] = [];
  for (const thread of threads) {
    const trace = buildThreadTrace(context, thread, selection, true);
    const own = new UsageAccumulator();
    for (const { counted, row, price } of trace.steps)
      if (counted) for (const accumulator of [total, own]) accumulator.add(row, price);
    for (const fold of Object.values(folds)) fold.add(trace);
    if (
      thread !== session &&
      (thread.contextState || trace.steps.some(({ row }) => row.chain === "side")) &&
      own.requests > 0
    )
      subagents.push({
        id: thread.id,
        startedAt: toIsoString(thread.firstAt),
        model: thread.contextState?.model ?? trace.steps.at(-1)?.row.model ?? null,
        usage: own.toUsage(),
      });
  }
  if (listMissingUsage(context, selection).length > 0) total.markLowerBound();

  const { requests, compactions } = new SessionTurns(store, sessionId).listRows(() => true, false);
  const turns = Array.from(
    Map.groupBy(requests, ({ begunAt }) => begunAt),
    ([at, rows]) => {
      const accumulator = new UsageAccumulator();
      for (const row of rows) accumulator.add(row, getPrice(row.model, row.at));
      return { at: toIsoString(at), usage: accumulator.toUsage() };
    },
  );
  const compareByUsdDescending = (a: { usage: Usage }, b: { usage: Usage }) =>
    getPricedUsd(b.usage) - getPricedUsd(a.usage) || b.usage.cost - a.usage.cost;
  const usage = total.toSpend();
  return {
    session: buildSessionResponse(context, session),
    usage,
    project: selection.attribution.getProject(session.number, session.lastAt)?.path ?? null,
    pullRequests: session.pullRequests?.map(({ name }) => name) ?? [],
    startedAt: toIsoString(session.firstAt),
    ...selection.getMissingCallsField(),
    ...describeLargestCostCause(usage, subagents, cacheMisses, requests),
    timeline: buildContextAndCostTimeline(requests, getPrice),
    subagents: subagents.sort(compareByUsdDescending),
    compactions: compactions
      .filter(({ subagent }) => !subagent)
      .map(({ at, contextBefore, manual }) => ({ at: toIsoString(at), contextBefore, manual })),
    cacheMisses: cacheMisses.sort((a, b) => a.at.localeCompare(b.at)),
    turns: turns.sort(compareByUsdDescending).slice(0, TOP_COUNT),
    modelled: { results: folds.carry.finish(usage).modelled.results },
  };
}

function buildContextAndCostTimeline(
  requests: TurnScoped<RequestRow>[],
  getPrice: PriceLookup,
): SessionReport["timeline"] {
  const requestsPerPoint = Math.ceil(requests.filter(isMainChainWithContext).length / MAX_TIMELINE_POINTS);
  const points: SessionReport["timeline"] = [];
  let pendingUsd = 0;
  for (const request of requests) {
    const price = getPrice(request.model, request.at);
    pendingUsd += price ? computeUsd(request, price) : 0;
    if (!isMainChainWithContext(request)) continue;
    const last = points.at(-1);
    const point =
      last && last.requests < requestsPerPoint
        ? last
        : { at: toIsoString(request.at), requests: 0, context: 0, usd: 0 };
    if (point !== last) points.push(point);
    Object.assign(point, {
      requests: point.requests + 1,
      context: Math.max(point.context, request.context),
      usd: roundFloatError(point.usd + pendingUsd),
    });
    pendingUsd = 0;
  }
  const last = points.at(-1);
  if (last) last.usd = roundFloatError(last.usd + pendingUsd);
  return points;
}

/** Names the largest of the causes that a user can tell apart. */
function describeLargestCostCause(
  usage: Spend,
  subagents: SessionReport["subagents"],
  misses: SessionReport["cacheMisses"],
  requests: TurnScoped<RequestRow>[],
): Pick<SessionReport, "driver" | "advice"> {
  const totalUsd = getPricedUsd(usage);
  if (!usage.usdByKind || totalUsd === 0)
    return {
      driver: usage.requests === 0 ? "It has made no request of its own." : "Its models have no price.",
      advice: null,
    };
  const { input, cacheRead, cacheWrite5m, cacheWrite1h, output } = usage.usdByKind;
  const meanContext = mean(requests.map(getBilledPromptSize));
  const missUsd = sumBy(misses, ({ usd }) => usd);
  const causes = [
    {
      usd: sumBy(subagents, (subagent) => getPricedUsd(subagent.usage)),
      text: formatCount(subagents.length, "subagent"),
      advice: null,
    },
    {
      usd: cacheRead,
      text: `re-reading its context, ${formatCompact(meanContext)} tokens on average in ${formatCount(requests.length, "request")}`,
      advice: meanContext > LARGE_CONTEXT ? '"reckon optimize" finds where to compact.' : null,
    },
    {
      usd: missUsd,
      text: `sending its context again after the cache was lost ${formatCount(misses.length, "time")}`,
      advice: '"reckon report cache" shows why, and "reckon optimize" checks the cache lifetime.',
    },
    { usd: output, text: `its ${formatCompact(usage.tokens.output)} tokens of output`, advice: null },
    {
      usd: input + cacheWrite5m + cacheWrite1h - missUsd,
      text: "new input: its starting prompt, files and tool results",
      advice: '"reckon report carry" lists the largest results.',
    },
  ];
  const { usd, text, advice } = causes.reduce((a, b) => (b.usd > a.usd ? b : a));
  return { driver: `${formatUsd(usd)} (${formatPercent(usd / totalUsd)}) was spent on ${text}.`, advice };
}
