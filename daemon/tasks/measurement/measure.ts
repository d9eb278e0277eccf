import { MINUTE } from "../../../proto/duration.ts";
import type { Measured } from "../../../proto/task.ts";
import { sumBy } from "../../base/statistics.ts";
import type { ApiRequest } from "../../model/events.ts";
import type { PriceLookup } from "../../model/price.ts";
import type { RequestRow } from "../../model/rows.ts";
import { isMeter, type TaskRecord } from "../../model/task-record.ts";
import { getInputTokenPrice } from "../../pricing/cost.ts";
import { SpendAccumulator } from "../../pricing/spend.ts";
import { compareByTime, getMostUsedModel, isMainChain } from "../../sessions/requests.ts";
import { summarizeToolActivity } from "../../sessions/tool-activity.ts";
import type { TurnScoped } from "../../store/session-turns.ts";
import type { OwnedUsage } from "./owned-usage.ts";

export const getElapsedMinutes = (task: TaskRecord, until: number): number =>
  Math.round((Math.max(0, until - task.routedAt) / MINUTE) * 1000) / 1000;

/** The request before `first` in the same session. */
export const findPrecedingRequest = (
  work: OwnedUsage[],
  first: TurnScoped<RequestRow> | undefined,
  at?: number,
): RequestRow | undefined =>
  first && work.find((owned) => owned.requests.includes(first))?.turns.findRequestBefore(at ?? first.begunAt);

/** null if the task has made no request. */
export function measureTask(task: TaskRecord, ownedUsage: OwnedUsage[], getPrice: PriceLookup): Measured | null {
  const requests = ownedUsage.flatMap((owned) => owned.requests).sort(compareByTime);
  const pings = task.reportedPings;
  const hasWork = ownedUsage.some((owned) => owned.role === "work" && owned.requests.length > 0);
  const reported = hasWork ? [] : listReportedRequests(task);
  const last = reported[0] ?? requests.at(-1) ?? pings.at(-1);
  if (!last) return null;
  const work = ownedUsage.filter((owned) => owned.role === "work");
  const mainChain = work.flatMap((owned) => owned.requests.filter(isMainChain)).sort(compareByTime);
  const chain: ApiRequest[] = [mainChain, reported, requests].find((candidates) => candidates.length > 0) ?? pings;

  const model = getMostUsedModel(chain);
  const unit = getInputTokenPrice(getPrice(model, last.at));
  const accumulator = new SpendAccumulator();
  for (const request of [...requests, ...pings]) accumulator.add(request, getPrice(request.model, request.at), unit);
  for (const request of reported)
    accumulator.add(request, getPrice(request.model, request.at), unit, task.reportedUsage?.requests);
  // Older CLIs log a compaction, but not the request that made it.
  const compactions = ownedUsage.flatMap((owned) => owned.compactions).length;
  if (compactions > requests.filter((request) => request.chain === "compaction").length) accumulator.markLowerBound();
  if (ownedUsage.some((owned) => owned.isIncomplete)) accumulator.markLowerBound();

  // Tool calls made to write the note are not part of the task's activity.
  const activity = summarizeToolActivity(
    work.flatMap((owned) => owned.calls).sort(compareByTime),
    task.cwd,
    task.brief,
  );
  const first = chain[0] ?? last;
  // A meter may have begun in mid-turn.
  const before = findPrecedingRequest(work, mainChain[0], isMeter(task) ? first.at : undefined);
  return {
    ...accumulator.toSpend(),
    ...(reported.length > 0 && { reported: true }),
    model,
    pings: pings.length + task.pingTurns.length,
    turns: sumBy(work, (owned) => new Set(owned.requests.map(({ begunAt }) => begunAt)).size),
    ...activity,
    toolCalls: sumBy(ownedUsage, (owned) => owned.calls.length),
    questions: activity.questions + task.reportedQuestions,
    contextStart: before?.context ?? Math.max(0, first.context - first.tokens.output),
    contextEnd: (chain.at(-1) ?? last).context,
    minutes: getElapsedMinutes(task, task.finishedAt ?? last.at),
  };
}

/** The caller's usage as one request. Its size is unknown, so it is priced at the rates for a short prompt. */
function listReportedRequests({ reportedUsage, finishedAt }: TaskRecord): ApiRequest[] {
  if (!reportedUsage || finishedAt === null) return [];
  const { model, tokens } = reportedUsage;
  return [
    {
      ...{ at: finishedAt, sentAt: finishedAt, model, tokens, context: 0, version: null, branch: null },
      ...({ mode: "standard", chain: "main", usOnly: false, webSearches: 0, lowerBound: false } as const),
      ...{ thinkingTokens: null, thinkingBytes: 0, replyBytes: 0, toolBytes: 0 },
    },
  ];
}
