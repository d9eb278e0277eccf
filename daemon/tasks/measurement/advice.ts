import { formatInteger } from "../../../proto/format.ts";
import type { Advice } from "../../../proto/task.ts";
import { toIsoString } from "../../base/clock.ts";
import type { TaskRecord } from "../../model/task-record.ts";
import { capLimitByWindow } from "../../routing/route-choice.ts";
import { getContextWindow } from "../../sessions/session-context.ts";
import type { ReadContext } from "../../store/context.ts";
import { describeExceededBudget } from "./budget.ts";

/** Advice that still applies keeps the time at which it was first given. */
export function computeTaskWarnings(context: ReadContext, task: TaskRecord): Advice[] {
  const messages: [Advice["kind"], string | null][] = [
    ["handoff", describeReachedContextLimit(context, task)],
    ["budget", describeExceededBudget(context, task)],
    ["unpriced", describeUnpricedBudget(task)],
    ["runaway", describeRunawayCost(task)],
  ];
  return messages.flatMap(([kind, message]) =>
    message === null
      ? []
      : [{ kind, at: task.advice.find((old) => old.kind === kind)?.at ?? toIsoString(context.now), message }],
  );
}

function describeReachedContextLimit(context: ReadContext, { session, enteredSessions }: TaskRecord): string | null {
  const thread =
    session !== null && enteredSessions.includes(session) ? context.store.threads.find(session) : undefined;
  if (!thread?.contextState) return null;
  const { handoffLimit } = context.settings;
  const limit = capLimitByWindow(handoffLimit, getContextWindow(context, thread));
  if (thread.contextState.context < limit) return null;
  const name = limit === handoffLimit ? "handoffLimit" : "85% of its window";
  return `context ${formatInteger(thread.contextState.context)} has reached ${name} (${formatInteger(limit)}); hand the task off`;
}

function describeUnpricedBudget({ budget, labelBudget, measured }: TaskRecord): string | null {
  if ((budget?.usd ?? labelBudget?.usd) === undefined || !measured?.unpriced) return null;
  return `the dollar budget leaves out ${measured.unpriced.models.join(", ")}, which has no price`;
}

function describeRunawayCost({ measured, runaway }: TaskRecord): string | null {
  if (!measured || !runaway || measured.cost <= runaway.cost) return null;
  const threshold =
    runaway.basis === "lane"
      ? `its lane's p90 of ${formatInteger(runaway.cost)}`
      : `its forecast's p90 of ~${formatInteger(runaway.cost)}`;
  return `cost ${formatInteger(measured.cost)} has passed ${threshold}`;
}
