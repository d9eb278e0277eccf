import { MINUTE } from "../../../proto/duration.ts";
import type { OptimizeAdvice } from "../../../proto/optimize.ts";
import { coalesceCalls } from "../../base/coalesce.ts";
import { sumBy } from "../../base/statistics.ts";
import { pickUsageFields } from "../../pricing/cost.ts";
import { runUsageQuery } from "../../reports/usage-query.ts";
import { recommendNextCommand } from "../../savings/next-step.ts";
import { sumClaimedUsd } from "../../savings/savings-report.ts";
import type { Application } from "../application.ts";
import { listLimitsAndAlertOnBudgets } from "./limits.ts";
import type { Handlers } from "./types.ts";

/** Advice takes a replay of all history, and changes slowly. */
const MAX_ADVICE_AGE_MS = 10 * MINUTE;

export function createSummaryHandlers({ getContext, savings, tailer }: Application) {
  let cached: { at: number; changeCount: number; advice: OptimizeAdvice[] } | undefined;
  const loadCachedAdvice = coalesceCalls(async (): Promise<OptimizeAdvice[]> => {
    const { store, now } = getContext();
    const changeCount = sumBy(store.agentChanges.list(), ({ log }) => log.length);
    if (cached?.changeCount === changeCount && Math.abs(now - cached.at) < MAX_ADVICE_AGE_MS) return cached.advice;
    const isPartial = tailer.importing;
    const advice = (await savings.decideTrialsAndComputeAdvice({})).map((plan) => plan.advice);
    if (!isPartial) cached = { at: now, changeCount, advice };
    return advice;
  });

  return {
    async summary({ today = "today", week = "this week" }) {
      const context = getContext();
      const [todayReport, weekReport] = [
        await runUsageQuery(context, { since: today }),
        await runUsageQuery(context, { since: week }),
      ];
      const { lastActiveAt } = weekReport;
      const nextStep = recommendNextCommand(context, lastActiveAt === null ? null : await loadCachedAdvice());
      return {
        today: pickUsageFields(todayReport),
        week: pickUsageFields(weekReport),
        lastActiveAt,
        ...(await listLimitsAndAlertOnBudgets(context)),
        savedUsd: sumClaimedUsd(context),
        nextStep,
      };
    },
  } satisfies Partial<Handlers>;
}
