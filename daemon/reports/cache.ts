import type { Cache } from "../../proto/reports.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import { addCostAndUsd, type Fold, type TraceStep, toCostShare } from "./fold/trace.ts";

/** Every token that was not read from the cache, by why it was not there. */
export function createUncachedInputFold(
  onMiss?: (step: TraceStep, miss: { tokens: number; expired: boolean; usd: number }) => void,
): Fold<Pick<Cache, "measured" | "modelled">> {
  const createOriginTotals = () => ({
    requests: 0,
    written: 0,
    input: 0,
    cost: 0,
    usd: 0,
    avoidable: { cost: 0, usd: 0 },
  });
  const origins = {
    sessionStart: createOriginTotals(),
    newContent: createOriginTotals(),
    afterExpiry: createOriginTotals(),
    whileWarm: createOriginTotals(),
  };

  const caveats = new Set<string>();

  function attributeUncachedTokens(
    step: TraceStep,
    previousStep: TraceStep | undefined,
    opensSegment: boolean,
    toleranceTokens: number,
  ): void {
    const { input, cacheRead, cacheWrite5m, cacheWrite1h } = step.row.tokens;
    const { weights } = step;
    const written = cacheWrite5m + cacheWrite1h;
    const writeWeight =
      written && (cacheWrite5m * weights.cacheWrite5m + cacheWrite1h * weights.cacheWrite1h) / written;
    const addTokensToOrigin = (origin: (typeof origins)["newContent"], writes: number, inputs: number) => {
      if (writes + inputs === 0) return;
      origin.requests++;
      origin.written += writes;
      origin.input += inputs;
      const cost = writes * writeWeight + inputs * weights.input;
      addCostAndUsd(origin, cost, step);
      addCostAndUsd(origin.avoidable, cost - (writes + inputs) * weights.cacheRead, step);
    };
    if (opensSegment || !previousStep) {
      addTokensToOrigin(opensSegment || cacheRead === 0 ? origins.sessionStart : origins.newContent, written, input);
      return;
    }
    const shortfall = Math.min(countCachedTokens(previousStep), step.prompt) - cacheRead;
    const missed = shortfall > toleranceTokens ? shortfall : 0;
    const rewritten = Math.min(written, missed);
    const resent = Math.min(input, missed - rewritten);
    const expired = step.row.sentAt - previousStep.row.sentAt >= previousStep.lifetime;
    addTokensToOrigin(expired ? origins.afterExpiry : origins.whileWarm, rewritten, resent);
    const extraCost = rewritten * writeWeight + resent * weights.input - (rewritten + resent) * weights.cacheRead;
    if (rewritten + resent > 0) onMiss?.(step, { tokens: rewritten + resent, expired, usd: extraCost * step.unitUsd });
    addTokensToOrigin(origins.newContent, written - rewritten, input - resent);
  }

  return {
    add({ thread, steps, segments }) {
      const firstSteps = new Set(segments.map(([first]) => first));
      const { missToleranceTokens, ttlCaveat } = getAgentAdapter(thread.agent).cache;
      if (ttlCaveat && steps.some(({ counted }) => counted)) caveats.add(ttlCaveat);
      let previousStep: TraceStep | undefined;
      for (const step of steps) {
        const { chain, context } = step.row;
        // A compaction reads the main conversation. What other side requests read is unknown.
        if (step.counted)
          attributeUncachedTokens(
            step,
            chain === "main" || chain === "compaction" ? previousStep : undefined,
            firstSteps.has(step),
            missToleranceTokens,
          );
        if (chain === "main" && context > 0) previousStep = step;
      }
    },
    finish(total) {
      const summarizeOrigin = (name: keyof typeof origins) => {
        const { requests, written, input } = origins[name];
        return { requests, written, input, ...toCostShare(origins[name], total) };
      };
      const computeAvoidableCost = (name: keyof typeof origins) => toCostShare(origins[name].avoidable, total);
      return {
        measured: {
          sessionStart: summarizeOrigin("sessionStart"),
          newContent: summarizeOrigin("newContent"),
          afterExpiry: summarizeOrigin("afterExpiry"),
          whileWarm: summarizeOrigin("whileWarm"),
        },
        modelled: {
          afterExpiry: computeAvoidableCost("afterExpiry"),
          whileWarm: computeAvoidableCost("whileWarm"),
          assumed: [...caveats].join(" ") || null,
        },
      };
    },
  };
}

/** If writes are billed, the input after the last write is not cached. Otherwise the whole prompt is. */
function countCachedTokens({ row: { tokens }, prompt }: TraceStep): number {
  return tokens.cacheWrite5m + tokens.cacheWrite1h > 0 ? prompt - tokens.input : prompt;
}
