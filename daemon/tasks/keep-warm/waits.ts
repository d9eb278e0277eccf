import { MINUTE } from "../../../proto/duration.ts";
import { ReckonError } from "../../../proto/error.ts";
import type { Wait } from "../../../proto/session.ts";
import { toIsoString } from "../../base/clock.ts";
import { roundFloatError, sumBy } from "../../base/statistics.ts";
import type { ContextState } from "../../model/events.ts";
import type { TaskRecord } from "../../model/task-record.ts";
import type { Thread } from "../../model/thread.ts";
import type { WaitRecord } from "../../model/wait-record.ts";
import { computePingAdvice, type PingAdvice } from "../../routing/keep-warm.ts";
import { buildSessionCostContext, getContextState } from "../../sessions/session-context.ts";
import type { ReadContext } from "../../store/context.ts";
import { runInTransaction } from "../../store/context.ts";
import type { LifecycleContext, TaskContext } from "../context.ts";
import { appendEvent } from "../events.ts";
import { resetLeaseTimer } from "../lifecycle/leases.ts";

// reckon never calls a model. It says when a ping is due, and the caller sends it and reports back.

/** An agent that begins a wait in mid-turn has this long to finish the turn. */
const TURN_END_GRACE_MS = MINUTE;

function hasResumed({ store }: ReadContext, wait: WaitRecord, { number, contextState, rowCounts }: Thread): boolean {
  const sentAt = contextState?.cachedAt ?? contextState?.at ?? 0;
  if (sentAt <= wait.idleUntil) return false;
  const [turn] = store.history.turns.list(number, Math.max(0, rowCounts.turns - 1));
  return sentAt > wait.since + TURN_END_GRACE_MS || (turn?.at ?? 0) > wait.idleUntil;
}

function getCurrentWait(context: ReadContext, session: Thread): WaitRecord | undefined {
  const wait = context.store.waits.getLatest(session.id);
  return wait?.endedAt === null && !hasResumed(context, wait, session) ? wait : undefined;
}

/** A wait suspends the lease timer, so its end restarts the timer. */
function restartLeaseTimer(context: LifecycleContext, session: string): void {
  const holder = context.store.tasks.findLeaseholder(session);
  if (!holder || !context.store.waits.isWatched(session)) return;
  resetLeaseTimer(context, holder);
  context.store.tasks.put(holder);
}

function computeWaitPingAdvice(
  context: ReadContext,
  wait: WaitRecord,
  contextState: ContextState,
  at: number,
): PingAdvice {
  const pingCosts = wait.pings.map(({ cost }) => cost);
  return computePingAdvice(
    buildSessionCostContext(context, contextState, null, at),
    pingCosts,
    context.settings.keepWarmLead * 1000,
  );
}

export function buildWaitResponse(context: ReadContext, session: Thread): Wait | null {
  const [wait, contextState, now] = [getCurrentWait(context, session), getContextState(context, session), context.now];
  if (!wait || !contextState) return null;
  const next = computeWaitPingAdvice(context, wait, contextState, now);
  return {
    since: toIsoString(wait.since),
    taskId: wait.task === null ? null : (context.store.tasks.get(wait.task)?.id ?? null),
    advice: next.advice,
    reason: next.reason,
    pingDueAt: next.advice === "stop" ? null : toIsoString(now + next.dueIn),
    pings: wait.pings.length,
    pingCost: roundFloatError(sumBy(wait.pings, ({ cost }) => cost)),
  };
}

/** Safe to repeat. `task` is the one that the pings will serve, if the caller knows. */
export function beginKeepWarmWait(
  context: LifecycleContext,
  session: Thread,
  task: TaskRecord | undefined,
): WaitRecord {
  const { now } = context;
  const contextState = getContextState(context, session);
  if (!contextState)
    throw new ReckonError("conflict", "id: this session has made no request, so it has no cache to keep warm");
  let wait = getCurrentWait(context, session);
  if (!wait) {
    endKeepWarmWait(context, session);
    const sessionContext = buildSessionCostContext(context, contextState, null, now);
    const leadSeconds = context.settings.keepWarmLead;
    wait = {
      session: session.id,
      since: now,
      idleUntil: now,
      endedAt: null,
      resumed: false,
      task: null,
      context: sessionContext,
      leadSeconds,
      pings: [],
      lastEmittedAdvice: null,
    };
  }
  wait.task = task?.number ?? wait.task;
  context.store.waits.put(wait);
  return wait;
}

export function endKeepWarmWait(context: LifecycleContext, session: Thread): void {
  const { store, now } = context;
  const wait = store.waits.getLatest(session.id);
  if (!wait || wait.endedAt !== null) return;
  restartLeaseTimer(context, session.id);
  wait.resumed = hasResumed(context, wait, session);
  const resumedAt = wait.resumed
    ? store.history.turns.list(session.number).find(({ at }) => at > wait.idleUntil)?.at
    : undefined;
  wait.endedAt = resumedAt ?? now;
  store.waits.put(wait);
}

/** Sends each wait's advice out as an event, once. */
export function endResumedWaitsAndEmitAdvice(context: TaskContext): void {
  const { store, now } = context;
  for (const wait of store.waits.listWatched()) {
    const session = store.threads.find(wait.session);
    const contextState = session && getContextState(context, session);
    if (!session || !contextState) continue;
    if (hasResumed(context, wait, session)) {
      runInTransaction(context, (writeContext) => endKeepWarmWait(writeContext, session));
      continue;
    }
    const { advice, reason } = computeWaitPingAdvice(context, wait, contextState, now);
    if (advice === "wait" || advice === wait.lastEmittedAdvice) continue;
    runInTransaction(context, (writeContext) => {
      const task = wait.task === null ? store.tasks.findLeaseholder(session.id) : store.tasks.get(wait.task);
      appendEvent(writeContext, advice === "ping" ? "ping.due" : "ping.stop", reason, task, session.id);
      if (advice === "stop") restartLeaseTimer(writeContext, session.id);
      writeContext.store.waits.put({ ...wait, lastEmittedAdvice: advice });
    });
  }
}
