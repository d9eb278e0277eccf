import { ReckonError } from "../../../proto/error.ts";
import { getPromptSize } from "../../../proto/prompt-size.ts";
import type { PingRequest } from "../../../proto/session.ts";
import { parseTime } from "../../../proto/time.ts";
import { sumBy } from "../../base/statistics.ts";
import type { ApiRequest } from "../../model/events.ts";
import { mapTokenKinds } from "../../model/price.ts";
import { isOpen, type TaskRecord } from "../../model/task-record.ts";
import type { Thread } from "../../model/thread.ts";
import type { Ping, WaitRecord } from "../../model/wait-record.ts";
import { computeInputEquivalentCost } from "../../pricing/cost.ts";
import { computePingAdvice } from "../../routing/keep-warm.ts";
import { resolveModel } from "../../sessions/session-context.ts";
import type { ReadContext } from "../../store/context.ts";
import { addPingRequest } from "../../store/ping-thread.ts";
import { SessionTurns } from "../../store/session-turns.ts";
import type { LifecycleContext } from "../context.ts";
import { resetLeaseTimer } from "../lifecycle/leases.ts";
import { remeasureAndSaveTask } from "../measurement/remeasure.ts";
import { chargePingsToTask } from "../measurement/spans.ts";
import { beginKeepWarmWait } from "./waits.ts";

/** null for a ping that has been reported before. */
type ResolvedPing = { wait: WaitRecord; ping: Ping } | null;

/** A ping whose prompt is under this share of the context did not read it. */
const MIN_CONTEXT_SHARE = 0.75;

/** Refreshes the session's cache time, and charges the ping to the waiting task, or else to the next task. */
export function recordAndChargePing(
  context: LifecycleContext,
  session: Thread,
  report: PingRequest,
  namedTask: TaskRecord | undefined,
): void {
  const { store } = context;
  const found = report.tokens
    ? buildPingAndEnsureWait(context, session, report, namedTask)
    : buildPingFromTranscript(context, session, namedTask);
  if (!found) return;
  const { wait, ping } = found;
  wait.pings.push(ping);
  if (ping.request) ping.row = addPingRequest(store, session, ping.request);
  if (ping.refreshedCache)
    store.tasks.updateSessionAttributes(session.id, {
      pingedAt: Math.max(ping.at, store.tasks.getSessionAttributes(session.id).pingedAt ?? 0),
    });

  const task = namedTask ?? (wait.task === null ? store.tasks.findLeaseholder(session.id) : store.tasks.get(wait.task));
  if (task) chargePingsToTask(store, task, session.id, [ping]);
  store.waits.put(wait);
  if (!task) return;
  if (isOpen(task)) resetLeaseTimer(context, task);
  remeasureAndSaveTask(context, task);
}

/** Builds a ping that left no transcript from `report.tokens`. Begins a wait if the ping belongs to none. */
function buildPingAndEnsureWait(
  context: LifecycleContext,
  session: Thread,
  report: PingRequest,
  task: TaskRecord | undefined,
): ResolvedPing {
  const { now } = context;
  const at = report.at === undefined ? now : parseTime("at", report.at, now);
  if (at > now) throw new ReckonError("invalid", "at: must not be in the future");
  const tokens = mapTokenKinds((kind) => report.tokens?.[kind] ?? 0);
  if (getPromptSize(tokens) === 0)
    throw new ReckonError("invalid", "tokens: a ping reads or writes some; give its usage");
  const waits = [...context.store.waits.listForSession(session.id)];
  if (waits.some(({ pings }) => pings.some((ping) => ping.at === at))) return null;

  // A report that arrives after the session resumed belongs to the ended wait, and does not begin a new one.
  const { contextState } = session;
  const endedWait = at < (contextState?.cachedAt ?? 0) ? waits.find(({ since }) => since <= at) : undefined;
  const wait = endedWait ?? { ...beginKeepWarmWait(context, session, task), lastEmittedAdvice: null };
  const model = resolveModel(report.model ?? null, contextState?.model ?? null) ?? "unknown";
  const request: ApiRequest = {
    ...{ at, sentAt: at, model, version: null, branch: null, tokens },
    ...{
      mode: "standard",
      usOnly: false,
      chain: "ping",
      context: getPromptSize(tokens) + tokens.output,
      webSearches: 0,
    },
    ...{ thinkingTokens: null, thinkingBytes: 0, replyBytes: 0, toolBytes: 0, lowerBound: false },
  };
  const refreshedCache =
    model === contextState?.model && getPromptSize(tokens) >= MIN_CONTEXT_SHARE * contextState.context;
  const cost = computeInputEquivalentCost(request, context.getPrice(model, at));
  return { wait, ping: { at, dueAt: getPingDueAt(wait), cost, refreshedCache, request, turnAt: null, task: null } };
}

/** A ping that was an ordinary turn. Until the caller reports it, it counts as the session resuming. */
function buildPingFromTranscript(
  { store, now, getPrice }: ReadContext,
  session: Thread,
  namedTask: TaskRecord | undefined,
): ResolvedPing {
  const wait = store.waits.getLatest(session.id);
  const isLive = wait !== undefined && (wait.endedAt === null || wait.resumed);
  const { requests } = new SessionTurns(store, session.id).listRows((begunAt) => isLive && begunAt > wait.idleUntil);
  const [first] = requests;
  if (isLive && !first && wait.pings.at(-1)?.turnAt) return null;
  if (!wait || !first || requests.some(({ begunAt }) => begunAt !== first.begunAt)) {
    throw new ReckonError("invalid", "tokens: is required, unless the ping is the one new turn of a waiting session");
  }
  const owner = store.tasks.listSpans(session.id, first.begunAt).find(({ from }) => from <= first.begunAt)?.task;
  const task = namedTask?.number ?? wait.task ?? owner ?? null;
  if (owner !== undefined && owner !== task)
    throw new ReckonError("conflict", "taskId: another task owns this ping's turn");
  const cost = sumBy(requests, (request) => computeInputEquivalentCost(request, getPrice(request.model, request.at)));
  return {
    wait: { ...wait, task, idleUntil: now, endedAt: null, resumed: false, lastEmittedAdvice: null },
    ping: {
      at: first.sentAt,
      dueAt: getPingDueAt(wait),
      cost,
      refreshedCache: true,
      request: null,
      turnAt: first.begunAt,
      task: null,
    },
  };
}

/** When the next ping was due, by the lead that the wait began with. */
function getPingDueAt({ since, context, pings, leadSeconds }: WaitRecord): number | null {
  const last = pings.findLast(({ refreshedCache }) => refreshedCache);
  const next = computePingAdvice({ ...context, pause: last ? 0 : context.pause }, [], leadSeconds * 1000);
  return next.advice === "stop" ? null : (last?.at ?? since) + next.dueIn;
}
