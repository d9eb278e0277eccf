import { getSourceDirectory } from "../../agents/source-directory.ts";
import type { EstimationContext } from "../../estimation/context.ts";
import { appendDueBudgetEvents } from "../../reports/budgets.ts";
import { listSubscriptionLimits, recordLimitReport } from "../../sessions/limits.ts";
import type { Application } from "../application.ts";
import type { Handlers } from "./types.ts";

export const listLimitsAndAlertOnBudgets = async (context: EstimationContext) => ({
  limits: listSubscriptionLimits(context),
  budgets: await appendDueBudgetEvents(context),
});

export function createLimitHandlers({ getContext, finder }: Application) {
  return {
    limits: () => listLimitsAndAlertOnBudgets(getContext()),
    reportLimits(report) {
      const root = finder.roots.find(({ agent }) => agent === report.agent)?.root;
      if (root) recordLimitReport(getContext(), getSourceDirectory(root), report);
      return { limits: listSubscriptionLimits(getContext()) };
    },
  } satisfies Partial<Handlers>;
}
