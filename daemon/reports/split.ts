import type { Split } from "../../proto/reports.ts";
import { sumBy } from "../base/statistics.ts";
import { type CostParameters, computeFreshStartCostAndContext, computeHandoffNoteCost } from "../routing/cost-model.ts";
import { addCostAndUsd, type Fold, type TraceStep, toCostShare } from "./fold/trace.ts";

export const DEFAULT_EXCESSES = [50_000, 100_000, 200_000];

export type HandoffOverhead = Pick<CostParameters, "note" | "reread">;

type Kind = "bare" | "withHandoff";

/** What a cut before a request would cost, and how many tokens it would take off that request and each later one. */
interface Cut {
  cost: number;
  dropped: number;
  read: number;
}

/** A request's own prices, for a session that began with `start` tokens. */
export function getStepCostParameters(
  { weights, writeWeight }: TraceStep,
  start: number,
  { note, reread }: HandoffOverhead,
): CostParameters {
  return {
    readWeight: weights.cacheRead,
    writeWeight,
    outputWeight: weights.output,
    usdPerUnit: null,
    start,
    shared: 0,
    note,
    noteRequests: 1,
    reread,
    compactAt: Infinity,
  };
}

/** The saving from splitting sessions at each context growth in `excesses`, and at the optimal points. */
export function createSessionSplitFold(
  excesses: number[],
  handoff: HandoffOverhead,
  kinds: Kind[] = ["bare", "withHandoff"],
): Fold<Pick<Split, "modelled">> {
  const createSplitTotals = () => ({ cuts: 0, cost: 0, usd: 0 });
  const rules = [...excesses, null].map((excess) => ({
    excess,
    bare: createSplitTotals(),
    withHandoff: createSplitTotals(),
  }));
  return {
    add({ thread, segments }) {
      const start = segments[0]?.[0]?.prompt ?? 0;
      for (const segment of thread.parent === null ? segments : []) {
        if (!segment.some(({ counted }) => counted)) continue;
        for (const kind of kinds) {
          const options = computeSplitPointCosts(segment, start, handoff, kind === "withHandoff");
          for (const rule of rules) {
            const chosen =
              rule.excess === null
                ? selectOptimalSplitPoints(options)
                : selectSplitsByContextGrowth(rule.excess, segment, start, options);
            const sum = rule[kind];
            // The gain is attributed request by request, so that windows add up.
            let dropped = 0;
            options.forEach((cut, index) => {
              const isCut = chosen.has(index);
              if (isCut) dropped = cut.dropped;
              const step = segment[index];
              if (!step?.counted) return;
              addCostAndUsd(sum, dropped * cut.read - (isCut ? cut.cost : 0), step);
              if (isCut) sum.cuts++;
            });
          }
        }
      }
    },
    finish(total) {
      const summarizeSplits = ({ cuts, ...amounts }: ReturnType<typeof createSplitTotals>) => ({
        cuts,
        ...toCostShare(amounts, total),
      });
      const all = rules.map(({ excess, bare, withHandoff }) => ({
        excess,
        bare: summarizeSplits(bare),
        withHandoff: summarizeSplits(withHandoff),
      }));
      return { modelled: { ...handoff, rules: all } };
    },
  };
}

function computeSplitPointCosts(
  segment: TraceStep[],
  start: number,
  handoff: HandoffOverhead,
  withNote: boolean,
): Cut[] {
  let minPrompt = Infinity;
  const backwards = segment.toReversed().map((step) => {
    // A cut cannot drop more than the smallest later prompt.
    minPrompt = Math.min(minPrompt, step.prompt);
    const costParameters = getStepCostParameters(step, start, handoff);
    const fresh = computeFreshStartCostAndContext(withNote, costParameters);
    const cost = fresh.cost + (withNote ? computeHandoffNoteCost(step.prompt, 1, costParameters) : 0);
    return { cost, dropped: Math.max(0, minPrompt - fresh.context), read: costParameters.readWeight };
  });
  return backwards.reverse();
}

function selectSplitsByContextGrowth(excess: number, segment: TraceStep[], start: number, options: Cut[]): Set<number> {
  const chosen = new Set<number>();
  let dropped = 0;
  for (const [index, cut] of options.entries()) {
    if (cut.dropped <= dropped || (segment[index]?.prompt ?? 0) - dropped - start < excess) continue;
    chosen.add(index);
    dropped = cut.dropped;
  }
  return chosen;
}

/**
 * The cuts with the greatest gain. Cutting at `index` after a previous cut gains (the tokens that it drops beyond that
 * one) x (the reads that remain), less its cost.
 */
function selectOptimalSplitPoints(options: Cut[]): Set<number> {
  let remaining = sumBy(options, ({ read }) => read);
  const emptyPlan = { at: -1, gain: 0, dropped: 0, from: 0 };
  const plans = [emptyPlan];
  let [best, from] = [emptyPlan, 0];
  for (const [index, { cost, dropped, read }] of options.entries()) {
    // Drops only grow and the remaining reads only shrink, so the best earlier cut never moves back.
    let gain = -Infinity;
    for (let earlier = from; earlier < plans.length; earlier++) {
      const plan = plans[earlier] ?? emptyPlan;
      const after = plan.gain + (dropped - plan.dropped) * remaining - cost;
      if (after <= gain) continue;
      gain = after;
      from = earlier;
    }
    remaining -= read;
    // A plan whose last cut loses is never worth building on.
    if (gain <= (plans[from]?.gain ?? 0)) continue;
    const plan = { at: index, gain, dropped, from };
    plans.push(plan);
    if (gain > best.gain) best = plan;
  }
  const chosen = new Set<number>();
  for (let plan = best; plan !== emptyPlan; plan = plans[plan.from] ?? emptyPlan) chosen.add(plan.at);
  return chosen;
}
