import type { CallRow } from "../model/rows.ts";
import type { TaskRecord } from "../model/task-record.ts";
import { computeInputEquivalentCost, getInputTokenPrice } from "../pricing/cost.ts";
import { getDefaultLeaseMs } from "../sessions/availability.ts";
import { getCostWeights } from "../sessions/session-context.ts";
import { listFilesRead } from "../sessions/tool-activity.ts";
import type { ReadContext } from "../store/context.ts";
import type { TurnScoped } from "../store/session-turns.ts";
import { listTaskUsageBySession } from "../tasks/measurement/owned-usage.ts";

/** Low enough to give an upper bound on tokens, even for code. */
const BYTES_PER_TOKEN = 2.5;

/** For each file, the most that a task could have saved if its brief had named it, and if it had read it only once. */
export function estimateAvoidableCost(
  context: ReadContext,
  task: TaskRecord,
): Record<"finding" | "rereading", Map<string, number>> {
  const avoidable = { finding: new Map<string, number>(), rereading: new Map<string, number>() };
  const { measured, observation, cwd } = task;
  if (!measured || measured.filesReadTwice.length + (measured.offBriefReads?.length ?? 0) === 0) return avoidable;
  const ownedUsage = listTaskUsageBySession(context.store, task, getDefaultLeaseMs(context)).filter(
    ({ role }) => role === "work",
  );
  const requests = ownedUsage.flatMap((owned) => owned.requests);
  const calls = ownedUsage.flatMap((owned) => owned.calls);
  const unit = getInputTokenPrice(context.getPrice(measured.model, task.routedAt));
  const { readWeight, writeWeight } = getCostWeights(context, measured.model, observation?.lifetime ?? 0);

  const callCounts = new Map<string, number>();
  for (const { thread, request } of calls)
    callCounts.set(`${thread} ${request}`, (callCounts.get(`${thread} ${request}`) ?? 0) + 1);
  const costs = new Map(
    requests.map((candidate) => [
      `${candidate.thread} ${candidate.index}`,
      computeInputEquivalentCost(candidate, context.getPrice(candidate.model, candidate.at), unit),
    ]),
  );
  /** A call's share of the request that made it, and its result written once and read by every later request. */
  const computeCallCost = ({ thread, request, resultBytes, at }: TurnScoped<CallRow>) => {
    const later = requests.filter((candidate) => candidate.thread === thread && candidate.at > at).length;
    const requestShare = (costs.get(`${thread} ${request}`) ?? 0) / (callCounts.get(`${thread} ${request}`) ?? 1);
    return requestShare + ((resultBytes ?? 0) / BYTES_PER_TOKEN) * (writeWeight + readWeight * later);
  };

  const seen = new Set<string>();
  let searchCost = 0;
  for (const call of calls) {
    if (call.kind === "search") searchCost += computeCallCost(call);
    const paths = listFilesRead([call], cwd);
    for (const path of paths) {
      // Naming a file saves the searches that led to it, but not the reading of it.
      if (!seen.has(path)) avoidable.finding.set(path, searchCost);
      else avoidable.rereading.set(path, (avoidable.rereading.get(path) ?? 0) + computeCallCost(call) / paths.length);
      seen.add(path);
    }
  }
  return avoidable;
}
