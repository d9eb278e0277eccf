import { getPricedUsd } from "../../proto/format.ts";
import type { AgentChange, AgentChangePart, SessionSample } from "../model/agent-change.ts";
import { mapTokenKinds } from "../model/price.ts";
import type { Thread } from "../model/thread.ts";
import { UsageAccumulator } from "../pricing/cost.ts";
import { getBusyReason } from "../sessions/availability.ts";
import type { ReadContext } from "../store/context.ts";
import type { TurnRows } from "../store/session-turns.ts";
import { SessionTurns } from "../store/session-turns.ts";

/** A shorter session says too little about a cache lifetime. */
const MIN_LIFETIME_REQUESTS = 5;
/** Charged for a compaction that the CLI did not log as a request, so that leaving it out cannot flatter a trial. */
const UNLOGGED_SUMMARY_TOKENS = 4000;

/**
 * The part of a session that a trial measures, up to the time `until`; null if it has none. For a threshold that is
 * everything from where the session first reaches it. For a lifetime it is what comes before, so the two never overlap.
 */
export function buildSessionSample(
  context: ReadContext,
  sessionId: string,
  change: AgentChange,
  { setting }: AgentChangePart,
  until: number,
): SessionSample | null {
  const { store, getPrice } = context;
  const turns = new SessionTurns(store, sessionId);
  const [session] = turns.threads;
  const threshold = change.parts.find((part) => part.setting === "compactAt")?.after ?? Infinity;
  const mayReachThreshold = (thread: Thread) =>
    thread.rowCounts.compactions > 0 ||
    store.sums.listForThread(thread.number).some((sum) => sum.context + sum.tokens.output >= threshold);
  if (!session || (setting === "compactAt" && !turns.threads.some(mayReachThreshold))) return null;
  if (until === Infinity && getBusyReason(context, turns.threads)) return null;

  const rows = turns.listRows((begunAt) => begunAt < until, setting === "compactAt");
  const reachedAt = threshold === Infinity ? Infinity : findThresholdCrossingTime(rows, threshold);
  const isInMeasuredPart = ({ at, subagent }: { at: number; subagent: boolean }) =>
    setting === "compactAt" ? at >= reachedAt : at < reachedAt && subagent === (setting === "subagentCacheLifetime");
  const requests = rows.requests.filter(isInMeasuredPart);
  const rereads = findRereadRequests(rows);
  const work = requests.filter(
    ({ chain, thread, index }) => chain !== "compaction" && chain !== "ping" && !rereads.has(`${thread} ${index}`),
  );
  const last = work.at(-1);
  if (!last || (setting !== "compactAt" && work.length < MIN_LIFETIME_REQUESTS)) return null;

  const accumulator = new UsageAccumulator();
  for (const request of requests) accumulator.add(request, getPrice(request.model, request.at));
  const loggedCount = requests.filter(({ chain }) => chain === "compaction").length;
  for (const { contextBefore } of rows.compactions.filter(isInMeasuredPart).slice(loggedCount)) {
    const tokens = {
      ...mapTokenKinds(() => 0),
      cacheRead: contextBefore ?? Math.min(threshold, last.context),
      output: UNLOGGED_SUMMARY_TOKENS,
    };
    accumulator.add({ ...last, tokens, context: tokens.cacheRead, webSearches: 0 }, getPrice(last.model, last.at));
  }
  const usage = accumulator.toUsage();
  const tasks = new Set(store.tasks.listSpans(sessionId, 0).map(({ task }) => task));
  return usage.cost === 0
    ? null
    : {
        cost: usage.cost,
        usd: getPricedUsd(usage),
        requests: work.length,
        prompts: new Set(requests.map(({ begunAt }) => begunAt)).size,
        failedTasks: [...tasks].filter((task) => store.tasks.get(task)?.outcome === "failed").length,
      };
}

/** A treated session may compact on a large tool result, before any request shows a context at the threshold. */
function findThresholdCrossingTime({ requests, compactions }: TurnRows, threshold: number): number {
  const compaction = compactions.find(({ manual }) => !manual);
  const precedingRequest =
    compaction &&
    requests.findLast(
      ({ chain, thread, at }) => chain === "main" && thread === compaction.thread && at <= compaction.at,
    );
  const firstAtThreshold = requests.find((request) => request.chain === "main" && request.context >= threshold);
  return Math.min(
    firstAtThreshold?.at ?? Infinity,
    precedingRequest ? precedingRequest.at + 1 : (compaction?.at ?? Infinity),
  );
}

/**
 * The requests whose every call recovers what a compaction dropped: the first read since of a file that was read before
 * it, or a search before the agent has gone back to work.
 */
function findRereadRequests({ calls, compactions }: TurnRows): Set<string> {
  const lastReadAt = new Map<string, number>();
  const lastWorkAt = new Map<number, number>();
  const isRereadByRequest = new Map<string, boolean>();
  for (const { thread, request, at, reads, kind } of compactions.length > 0 ? calls : []) {
    const compactedAt =
      compactions.findLast((compaction) => compaction.thread === thread && compaction.at <= at)?.at ?? -Infinity;
    const wasDropped = (path: string) => (lastReadAt.get(`${thread} ${path}`) ?? Infinity) < compactedAt;
    const isReread =
      kind === "read"
        ? reads.length > 0 && reads.every(wasDropped)
        : kind === "search" && (lastWorkAt.get(thread) ?? -Infinity) < compactedAt;
    if (kind !== "read" && kind !== "search") lastWorkAt.set(thread, at);
    isRereadByRequest.set(`${thread} ${request}`, isReread && (isRereadByRequest.get(`${thread} ${request}`) ?? true));
    for (const path of reads) lastReadAt.set(`${thread} ${path}`, at);
  }
  return new Set(isRereadByRequest.keys().filter((key) => isRereadByRequest.get(key)));
}
