import { HOUR } from "../../proto/duration.ts";
import { getRatesForPrompt } from "../pricing/cost.ts";
import type { CompactionModel } from "./compaction-model.ts";
import type { ReplayStep, ThreadHistory } from "./thread-history.ts";

export interface ReplaySettings {
  compactAt: number;
  /** null keeps the lifetime that each request really had. */
  lifetimeMs: number | null;
}

export interface ReplayCost {
  usd: number;
  compactions: number;
}

/** The output of a request that only asks for a file. */
const REREAD_OUTPUT_TOKENS = 150;
/** A compaction that would drop less than this share of the context is not modelled. */
const MIN_DROPPED_SHARE = 0.1;

/**
 * What a thread would have cost under `settings`, doing the same work at the same times. A real compaction was followed
 * by `observedRereadTokens` of re-reading, which is taken out of the growth after it.
 */
export function simulateThreadCost(
  { steps, fixedPrompt, fixedUsd }: ThreadHistory,
  settings: ReplaySettings,
  model: CompactionModel,
  observedRereadTokens: number,
): ReplayCost {
  const contextAfterCompaction = fixedPrompt + model.summaryTokens + model.keptTokens;
  let [usd, compactions, context, rereadCredit] = [fixedUsd, 0, 0, 0];
  for (const step of steps) {
    const lifetimeMs = settings.lifetimeMs ?? step.lifetimeMs;
    if (step.reset === "restart") {
      [context, rereadCredit] = [step.prompt, 0];
      usd += computeRequestUsd(step, context, step.cacheRead, step.output, lifetimeMs);
      continue;
    }
    if (step.reset === "compaction") rereadCredit = observedRereadTokens;
    const credit = Math.min(rereadCredit, Math.max(0, step.growth) / 2);
    rereadCredit -= credit;
    let cachedTokens = estimateCachedTokens(step, context, lifetimeMs);
    context = Math.max(fixedPrompt, context + step.growth - credit);

    if (
      context >= settings.compactAt &&
      contextAfterCompaction + model.rereadTokens < (1 - MIN_DROPPED_SHARE) * context
    ) {
      // A compaction's own request writes for the shortest lifetime.
      usd += computeRequestUsd(step, context, cachedTokens, model.summaryTokens, 0);
      if (step.price) compactions++;
      [context, cachedTokens] = [contextAfterCompaction, 0];
      for (let index = 0; index < model.rereadRequests; index++) {
        usd += computeRequestUsd(step, context, cachedTokens, REREAD_OUTPUT_TOKENS, lifetimeMs);
        [cachedTokens, context] = [context, context + model.rereadTokens / model.rereadRequests];
      }
    }
    usd += computeRequestUsd(step, context, cachedTokens, step.output, lifetimeMs);
  }
  return { usd, compactions };
}

/** A request keeps its real hit or miss, unless the other lifetime puts its pause on the other side. */
function estimateCachedTokens(
  { pauseMs, lifetimeMs: realLifetimeMs, shortfall, cacheRead }: ReplayStep,
  context: number,
  lifetimeMs: number,
): number {
  const isWithinLifetime = pauseMs < lifetimeMs;
  if (isWithinLifetime !== pauseMs < realLifetimeMs) return isWithinLifetime ? context : 0;
  return shortfall === null ? Math.min(cacheRead, context) : Math.max(0, context - shortfall);
}

function computeRequestUsd(
  { price, scale, plainInput }: ReplayStep,
  prompt: number,
  cachedTokens: number,
  output: number,
  lifetimeMs: number,
): number {
  if (!price) return 0;
  const rates = getRatesForPrompt(price, prompt);
  const cacheRead = Math.min(prompt, cachedTokens);
  const input = Math.min(plainInput, prompt - cacheRead);
  const writeRate = lifetimeMs >= HOUR ? rates.cacheWrite1h : rates.cacheWrite5m;
  return (
    scale *
    (cacheRead * rates.cacheRead +
      input * rates.input +
      (prompt - cacheRead - input) * writeRate +
      output * rates.output)
  );
}
