import { DAY, HOUR } from "../../proto/duration.ts";
import { formatUsd, getPricedUsd } from "../../proto/format.ts";
import type { SpendBudget } from "../../proto/limits.ts";
import { parseTime } from "../../proto/time.ts";
import { toIsoString } from "../base/clock.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { runInTransaction } from "../store/context.ts";
import { appendEvent } from "../tasks/events.ts";
import { runUsageQuery } from "./usage-query.ts";

const PERIODS = [
  { period: "day", setting: "dailyBudgetUsd", start: "today", longestMs: 25 * HOUR },
  { period: "week", setting: "weeklyBudgetUsd", start: "this week", longestMs: 7 * DAY + HOUR },
  { period: "month", setting: "monthlyBudgetUsd", start: "this month", longestMs: 31 * DAY + HOUR },
] as const;

const LEVELS = [
  ["budget.warning", 80],
  ["budget.exceeded", 100],
] as const;

/** More than the events of a month, so that a monthly budget's key outlasts the daily ones after it. */
const MAX_SENT_KEYS = 200;

/** The budgets that are set, in this process's time zone. */
export function listSpendBudgets(context: EstimationContext): Promise<SpendBudget[]> {
  const periods = PERIODS.filter(({ setting }) => context.settings[setting] > 0);
  return Array.fromAsync(periods, async ({ period, setting, start, longestMs }) => {
    const budgetUsd = context.settings[setting];
    const since = parseTime("since", start, context.now);
    const spentUsd = getPricedUsd(await runUsageQuery(context, { since: toIsoString(since) }));
    return {
      period,
      budgetUsd,
      spentUsd,
      usedPercent: Number(((100 * spentUsd) / budgetUsd).toFixed(1)),
      resetsAt: toIsoString(parseTime("since", start, since + longestMs)),
    };
  });
}

/** Appends each budget's events, once for each period and amount. Returns the budgets. */
export async function appendDueBudgetEvents(context: EstimationContext): Promise<SpendBudget[]> {
  const budgets = await listSpendBudgets(context);
  const due = budgets.flatMap((budget) =>
    LEVELS.filter(([, percent]) => budget.usedPercent >= percent).map(([type]) => ({
      type,
      budget,
      key: `${type} ${budget.period} ${budget.resetsAt} ${budget.budgetUsd}`,
    })),
  );
  const listSentKeys = () => context.store.metadata.get("budgetEvents") ?? [];
  const listUnsentEvents = () => due.filter(({ key }) => !listSentKeys().includes(key));
  if (listUnsentEvents().length > 0)
    runInTransaction(context, (writeContext) => {
      for (const { type, budget, key } of listUnsentEvents()) {
        const message = `${formatUsd(budget.spentUsd)} of this ${budget.period}'s budget of ${formatUsd(budget.budgetUsd)} is spent`;
        appendEvent(writeContext, type, message, undefined);
        writeContext.store.metadata.put("budgetEvents", [...listSentKeys(), key].slice(-MAX_SENT_KEYS));
      }
    });
  return budgets;
}
