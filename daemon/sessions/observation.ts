import { sumBy } from "../base/statistics.ts";
import type { PriceLookup } from "../model/price.ts";
import { getBilledPromptSize } from "../model/request.ts";
import type { CompactionRow, RequestRow } from "../model/rows.ts";
import { mapShapeFields, type Observation, type Shape } from "../model/shape.ts";
import { computeInputEquivalentCost, getInputTokenPrice } from "../pricing/cost.ts";
import type { TurnScoped } from "../store/session-turns.ts";
import { getMostUsedModel, isMainChain, isMainChainWithContext } from "./requests.ts";

/** A cache read below this share of the previous prompt is a miss, and a prompt below it was compacted or rewound. */
export const MIN_RETAINED_SHARE = 0.75;

type WorkObservation = Omit<Observation, "related" | "pause" | "lifetime" | "note">;

/** `before` is the session's previous request. null if the turn or task has no main-chain request. */
export function buildWorkloadObservation(
  work: { requests: TurnScoped<RequestRow>[]; compactions: CompactionRow[] },
  before: RequestRow | undefined,
  getPrice: PriceLookup,
): WorkObservation | null {
  const main = work.requests.filter(isMainChainWithContext);
  const [first] = main;
  const last = work.requests.at(-1);
  if (!first || !last) return null;
  const model = getMostUsedModel(main);
  const unit = getInputTokenPrice(getPrice(model, last.at));
  const comparable =
    before !== undefined &&
    before.model === first.model &&
    getBilledPromptSize(first) >= MIN_RETAINED_SHARE * getBilledPromptSize(before);
  return {
    endedAt: last.at,
    model,
    shape: computeWorkloadShape(main, work.requests, before, (request) => {
      const requestUnit = getInputTokenPrice(getPrice(request.model, request.at));
      return requestUnit && unit ? requestUnit / unit : 1;
    }),
    cost: sumBy(work.requests, (request) =>
      computeInputEquivalentCost(request, getPrice(request.model, request.at), unit),
    ),
    warm: comparable ? first.tokens.cacheRead >= MIN_RETAINED_SHARE * getBilledPromptSize(before) : null,
    start: before ? null : { tokens: getBilledPromptSize(first), shared: first.tokens.cacheRead },
    peak: main.reduce((peak, request) => Math.max(peak, request.context), 0),
    compactedAt: work.compactions.find(({ manual }) => !manual)?.contextBefore ?? null,
  };
}

function computeWorkloadShape(
  main: TurnScoped<RequestRow>[],
  all: TurnScoped<RequestRow>[],
  before: RequestRow | undefined,
  priceRatio: (request: RequestRow) => number,
): Shape {
  const shape = { ...mapShapeFields(() => 0), requests: main.length, allRequests: all.length };
  let previous = before?.context;
  for (const request of main) {
    const prompt = getBilledPromptSize(request);
    const isContinuation = previous !== undefined && prompt >= MIN_RETAINED_SHARE * previous;
    if (
      isContinuation &&
      previous !== undefined &&
      request !== main[0] &&
      request.tokens.cacheRead < MIN_RETAINED_SHARE * previous
    )
      shape.misses++;
    shape.carried += shape.growth;
    if (isContinuation && previous !== undefined) shape.growth = Math.max(0, shape.growth + prompt - previous);
    shape.output += request.tokens.output;
    previous = prompt;
  }
  shape.growth += main.at(-1)?.tokens.output ?? 0;

  // Compaction requests are excluded, because the cost model adds them for each route.
  for (const request of all.filter(
    (request) =>
      !isMainChain(request) && (request.subagent || request.chain === "side") && request.chain !== "compaction",
  )) {
    const { input, cacheRead, cacheWrite5m, cacheWrite1h, output } = request.tokens;
    const ratio = priceRatio(request);
    shape.sideRead += ratio * cacheRead;
    shape.sideWrite += ratio * (input + cacheWrite5m + cacheWrite1h);
    shape.sideOutput += ratio * output;
  }
  return shape;
}
