import { formatInteger } from "../../../proto/format.ts";
import type { Budget } from "../../../proto/route.ts";
import { sumBy } from "../../base/statistics.ts";
import type { TaskRecord } from "../../model/task-record.ts";
import type { ReadContext } from "../../store/context.ts";

interface Spending {
  cost: number;
  usd: number;
}

const getSpending = ({ measured }: TaskRecord): Spending => ({
  cost: measured?.cost ?? 0,
  usd: measured?.usd ?? measured?.unpriced?.restUsd ?? 0,
});

/** Each budget that applies to the task, with what has been spent against it. */
function listBudgetsWithSpend(
  { store }: ReadContext,
  task: TaskRecord,
): { owner: string; budget: Budget; spent: Spending }[] {
  const budgets = task.budget ? [{ owner: "its", budget: task.budget, spent: getSpending(task) }] : [];
  if (!task.labelBudget || task.label === null) return budgets;
  const spendings = [task, ...store.tasks.listByLabel(task.label).filter(({ number }) => number !== task.number)].map(
    getSpending,
  );
  const spent = { cost: sumBy(spendings, ({ cost }) => cost), usd: sumBy(spendings, ({ usd }) => usd) };
  return [...budgets, { owner: "its label's", budget: task.labelBudget, spent }];
}

export function describeExceededBudget(context: ReadContext, task: TaskRecord): string | null {
  for (const { owner, budget, spent } of listBudgetsWithSpend(context, task)) {
    if (spent.cost > (budget.cost ?? Infinity))
      return `cost ${formatInteger(spent.cost)} is over ${owner} budget of ${formatInteger(budget.cost ?? 0)}`;
    if (spent.usd > (budget.usd ?? Infinity))
      return `$${spent.usd.toFixed(4)} at list price is over ${owner} budget of $${budget.usd}`;
  }
  return null;
}

const MIN_BUDGET_USD = 0.0001;

/** null if the task has no budget in dollars. */
export function getRemainingBudgetUsd(context: ReadContext, task: TaskRecord): number | null {
  const remainingUsd = Math.min(
    ...listBudgetsWithSpend(context, task).map(({ budget, spent }) => (budget.usd ?? Infinity) - spent.usd),
  );
  return remainingUsd === Infinity ? null : Math.max(MIN_BUDGET_USD, Number(remainingUsd.toFixed(4)));
}
