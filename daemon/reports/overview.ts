import { formatCommandLineOptions, formatInteger, getPricedUsd } from "../../proto/format.ts";
import type { Env } from "../../proto/home.ts";
import type { CostShare, Overview } from "../../proto/reports.ts";
import type { Spend } from "../../proto/usage.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import type { ReadContext } from "../store/context.ts";
import { createUncachedInputFold } from "./cache.ts";
import { createToolResultCostFold, LARGE_CHARS } from "./carry.ts";
import type { Selection } from "./fold/selection.ts";
import { foldSelectedThreads, getCostSortKey, toCostShare } from "./fold/trace.ts";
import { createSessionJoinFold, DEFAULT_MAX_JOIN_TOKENS } from "./join.ts";
import { createOptimizationFold } from "./optimization.ts";
import { createSessionLengthsFold } from "./session-lengths.ts";
import { createSessionSplitFold, type HandoffOverhead } from "./split.ts";
import { computeUnattributedUsage } from "./unattributed.ts";

type Lever = Overview["modelled"]["levers"][number];

const MIN_CEILING_SHARE = 0.005;

type OverviewBody = Pick<Overview, "measured" | "modelled">;

/** Runs the other folds in one pass, and ranks what a user can do by what it would save. */
export function buildOverviewReport(
  context: ReadContext,
  env: Env,
  selection: Selection,
  handoff: HandoffOverhead,
): OverviewBody & { total: Spend } {
  const folds = {
    cache: createUncachedInputFold(),
    carry: createToolResultCostFold(1),
    join: createSessionJoinFold(DEFAULT_MAX_JOIN_TOKENS, 1),
    lengths: createSessionLengthsFold(),
    split: createSessionSplitFold([], handoff, ["withHandoff"]),
    optimization: createOptimizationFold(context, env),
  };
  const all = Object.values(folds);
  const total = foldSelectedThreads(context, selection, {
    needsCalls: true,
    needsFullHistory: true,
    add(trace) {
      for (const fold of all) fold.add(trace);
    },
    finish: () => null,
  });

  const { since, until, project } = selection.filter;
  const settingSavings = folds.optimization.computeAdviceForAgents().flatMap(({ advice: { agent, items } }) =>
    items.map(
      ({ setting, change, usd }): Lever => ({
        ...{
          lever: setting,
          what: `${getAgentAdapter(agent).displayName}: ${change}`,
          report: "optimize",
          isCeiling: false,
        },
        action: project
          ? "reckon optimize"
          : `reckon optimize${formatCommandLineOptions({ since, until, agent: selection.filter.agent })} --apply`,
        ...toCostShare({ usd, cost: (usd / getPricedUsd(total)) * total.cost }, total),
      }),
    ),
  );
  const carry = folds.carry.finish(total).modelled;
  const [optimalSplit] = folds.split.finish(total).modelled.rules;
  const buildMaxSavingEntry = (
    lever: Lever["lever"],
    report: string,
    what: string,
    action: string,
    saving: CostShare | undefined,
  ): Lever[] =>
    saving && saving.cost > 0 && (saving.share ?? 0) >= MIN_CEILING_SHARE
      ? [{ lever, what, action, report, isCeiling: true, cost: saving.cost, usd: saving.usd, share: saving.share }]
      : [];
  const ceilings = [
    ...buildMaxSavingEntry(
      "split",
      "split",
      "Hand long sessions off between tasks",
      "reckon run <prompt>",
      optimalSplit?.withHandoff,
    ),
    ...buildMaxSavingEntry(
      "join",
      "join",
      "Continue a small, warm session",
      "reckon run --discover <prompt>",
      folds.join.finish(total).modelled.wherePaying,
    ),
    ...buildMaxSavingEntry(
      "keepWarm",
      "cache",
      "Do not return to a large, cold session",
      "reckon settings holdAboveUsd=1",
      folds.cache.finish(total).modelled.afterExpiry,
    ),
    ...buildMaxSavingEntry(
      "largeResults",
      "carry",
      `Cap tool results at ${formatInteger(LARGE_CHARS)} characters`,
      "the agent's bashOutputMaxChars or tool_output_token_limit",
      carry.large,
    ),
  ];
  return {
    total,
    measured: {
      reread: toCostShare({ cost: total.costByKind.cacheRead, usd: total.usdByKind?.cacheRead ?? 0 }, total),
      lengths: folds.lengths.finish(total).lengths,
      unattributed: computeUnattributedUsage(context, selection),
    },
    modelled: {
      // An estimate of a saving comes before any ceiling, which is only an upper bound.
      levers: [settingSavings, ceilings].flatMap((savings) =>
        savings.sort((a, b) => getCostSortKey(b) - getCostSortKey(a)),
      ),
      fits: carry.fits,
    },
  };
}
