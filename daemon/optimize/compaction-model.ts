import type { OptimizeAdvice } from "../../proto/optimize.ts";
import { sum, sumBy } from "../base/statistics.ts";
import type { ThreadHistory } from "./thread-history.ts";

/** What one compaction costs. */
export type CompactionModel = OptimizeAdvice["modelled"]["assumptions"];

const DEFAULT_MODEL = { summaryTokens: 4000, keptTokens: 7000, rereadTokens: 15_000, rereadRequests: 4 };
/** The defaults count as this many compactions, and fewer than this are not used. */
const PRIOR_WEIGHT = 5;
/** Re-reading shows as extra growth in this many requests after a compaction. */
const REREAD_SPAN = 20;

/** Learns from the user's own automatic compactions. */
export function fitCompactionModel(histories: ThreadHistory[]): CompactionModel {
  const samples = histories.flatMap(({ steps, compactions, fixedPrompt }) => {
    if (compactions.length === 0) return [];
    const meanGrowth = sumBy(steps, ({ growth }) => growth) / steps.length;
    return compactions.map(({ stepIndex, summaryTokens }) => {
      const following = steps.slice(stepIndex + 1, stepIndex + 1 + REREAD_SPAN);
      const addedTokens = (steps[stepIndex]?.prompt ?? 0) - fixedPrompt;
      return { summaryTokens, addedTokens, extraGrowth: sumBy(following, ({ growth }) => growth - meanGrowth) };
    });
  });
  if (samples.length < PRIOR_WEIGHT) return { ...DEFAULT_MODEL, learnedFrom: 0 };
  const shrinkTowardPrior = (values: number[], prior: number) =>
    Math.max(0, Math.round((sum(values) + prior * PRIOR_WEIGHT) / (values.length + PRIOR_WEIGHT)));
  const summaryTokens = shrinkTowardPrior(
    samples.flatMap((sample) => sample.summaryTokens ?? []),
    DEFAULT_MODEL.summaryTokens,
  );
  const addedTokens = shrinkTowardPrior(
    samples.map((sample) => sample.addedTokens),
    DEFAULT_MODEL.summaryTokens + DEFAULT_MODEL.keptTokens,
  );
  return {
    summaryTokens,
    keptTokens: Math.max(0, addedTokens - summaryTokens),
    rereadTokens: shrinkTowardPrior(
      samples.map((sample) => sample.extraGrowth),
      DEFAULT_MODEL.rereadTokens,
    ),
    rereadRequests: DEFAULT_MODEL.rereadRequests,
    learnedFrom: samples.length,
  };
}

export const toPessimisticModel = (model: CompactionModel): CompactionModel => ({
  ...model,
  rereadTokens: 2 * Math.max(model.rereadTokens, DEFAULT_MODEL.rereadTokens),
  rereadRequests: 2 * model.rereadRequests,
});
