import type { Agent } from "../../../proto/fields.ts";
import type { CostShare } from "../../../proto/reports.ts";
import type { Spend } from "../../../proto/usage.ts";
import { roundFloatError } from "../../base/statistics.ts";
import type { Price, Rates } from "../../model/price.ts";
import { getBilledPromptSize } from "../../model/request.ts";
import type { CallRow, RequestRow } from "../../model/rows.ts";
import type { Thread } from "../../model/thread.ts";
import { DEFAULT_LIFETIME, inferCacheLifetime, LIFETIME_MS } from "../../model/thread.ts";
import { getRequestWeights, sumTokensAtRates } from "../../pricing/cost.ts";
import { SpendAccumulator } from "../../pricing/spend.ts";
import { MIN_RETAINED_SHARE } from "../../sessions/observation.ts";
import type { ReadContext } from "../../store/context.ts";
import type { RequestOwner } from "../../store/tables/owners.ts";
import { listMissingUsage } from "./missing-usage.ts";
import type { Selection } from "./selection.ts";

/** A request, with its price and calls. */
export interface TraceStep {
  row: RequestRow;
  /** It is selected. Other steps are context only: they are outside the window, or another thread owns them. */
  counted: boolean;
  owner: RequestOwner | undefined;
  price: Price | null;
  weights: Rates;
  cost: number;
  /** Dollars for one unit of `cost`; 0 if it is unpriced. */
  unitUsd: number;
  prompt: number;
  /** The cache lifetime of its writes, in milliseconds. */
  lifetime: number;
  writeWeight: number;
  calls: CallRow[];
}

export interface Trace {
  thread: Thread;
  session: { id: string; agent: Agent; cwd: string | null };
  steps: TraceStep[];
  /** The main chain, split at each compaction. Within a segment, each request's prompt includes all earlier ones. */
  segments: TraceStep[][];
}

/** A report, as a fold over threads. */
export interface Fold<Result> {
  needsCalls?: boolean;
  /** It must also see the threads that ended before the window. */
  needsFullHistory?: boolean;
  add(trace: Trace): void;
  finish(total: Spend): Result;
}

/** Input-token equivalents, and their dollars. Models differ in price, so the two are summed apart. */
export interface Amounts {
  cost: number;
  usd: number;
}

export function addCostAndUsd(amounts: Amounts, cost: number, { unitUsd }: Pick<TraceStep, "unitUsd">): void {
  amounts.cost += cost;
  amounts.usd += cost * unitUsd;
}

/** Dollars decide a ranking. Unpriced amounts come last, in the order of their cost. */
export const getCostSortKey = ({ cost, usd }: { cost: number; usd: number | null }): number =>
  (usd ?? 0) + cost * 1e-15;

export const toCostShare = ({ cost, usd }: Amounts, total: Spend): CostShare => ({
  cost: roundFloatError(cost),
  usd: total.unpriced?.requests === total.requests ? null : roundFloatError(usd),
  share: total.cost > 0 ? roundFloatError(cost / total.cost) : null,
});

/** Feeds each selected thread to a fold, reading it once, and returns the total. */
export function foldSelectedThreads(context: ReadContext, selection: Selection, fold: Fold<unknown>): Spend {
  const { needsCalls = false, needsFullHistory = false } = fold;
  const total = new SpendAccumulator();
  for (const thread of context.store.threads.list()) {
    if (!needsFullHistory && (thread.lastAt < selection.window.since || !selection.hasThread(thread.number))) continue;
    const trace = buildThreadTrace(context, thread, selection, needsCalls);
    for (const { counted, row, price } of trace.steps) if (counted) total.add(row, price);
    fold.add(trace);
  }
  if (listMissingUsage(context, selection).length > 0) total.markLowerBound();
  return total.toSpend();
}

/** With no selection, nothing is counted. */
export function buildThreadTrace(
  { store, getPrice }: ReadContext,
  thread: Thread,
  selection: Selection | null,
  withCalls: boolean,
): Trace {
  const { requests, calls, compactions } = store.history;
  const { number, rowCounts } = thread;
  const selected = selection?.hasThread(number) ? selection : null;
  const owners = selected?.getOwners(number);
  const compactionIndexes =
    rowCounts.compactions > 0 ? compactions.list(number).map(({ nextRequest }) => nextRequest) : [];

  const steps: TraceStep[] = [];
  const segments: TraceStep[][] = [];
  let [segment, lifetime]: [TraceStep[], keyof typeof LIFETIME_MS] = [[], DEFAULT_LIFETIME];
  for (const row of requests.list(number)) {
    const isMainChain = row.chain === "main" && row.context > 0;
    if (isMainChain) lifetime = inferCacheLifetime(row, lifetime);
    const price = getPrice(row.model, row.at);
    const weights = getRequestWeights(row, price);
    const owner = owners?.[steps.length];
    const step: TraceStep = {
      row,
      counted: !!selected && !row.isCopy && selected.hasRequest(number, row, owner),
      owner,
      price,
      weights,
      cost: sumTokensAtRates(row.tokens, weights),
      unitUsd: (price?.rates.input ?? 0) / 1e6,
      prompt: getBilledPromptSize(row),
      lifetime: LIFETIME_MS[lifetime],
      writeWeight: lifetime === "1h" ? weights.cacheWrite1h : weights.cacheWrite5m,
      calls: [],
    };
    // A rewind, or a compaction that left no line, shows only as a context that shrank.
    if (
      compactionIndexes.includes(steps.length) ||
      (isMainChain && step.prompt < MIN_RETAINED_SHARE * (segment.at(-1)?.prompt ?? 0))
    )
      segment = [];
    if (isMainChain && segment.push(step) === 1) segments.push(segment);
    steps.push(step);
  }
  // A thread with no main chain, such as that of Qwen's usage log, has no calls to lack.
  if (withCalls && thread.lacksDetail && segments.length > 0 && steps.some(({ counted }) => counted))
    selected?.threadsWithoutCalls.add(number);
  // A call whose request was never logged is attached to the last logged request.
  if (withCalls && rowCounts.calls > 0)
    for (const call of calls.list(number)) (steps[call.request] ?? steps.at(-1))?.calls.push(call);
  const session = thread.parent === null ? thread : (store.threads.getRootSession(number) ?? thread);
  return { thread, session, steps, segments };
}
