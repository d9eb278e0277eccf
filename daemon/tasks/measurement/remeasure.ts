import { roundFloatError } from "../../base/statistics.ts";
import type { PriceLookup } from "../../model/price.ts";
import type { RowReference } from "../../model/rows.ts";
import { isMeter, isOpen, listTaskSessions, type TaskRecord } from "../../model/task-record.ts";
import { getDefaultLeaseMs } from "../../sessions/availability.ts";
import type { WriteContext } from "../../store/context.ts";
import { SessionTurns } from "../../store/session-turns.ts";
import type { MeasurementContext } from "../context.ts";
import { saveTaskAndAppendEvents } from "../events.ts";
import { computeTaskWarnings } from "./advice.ts";
import { measureTask } from "./measure.ts";
import type { OwnedUsage } from "./owned-usage.ts";
import { listTaskUsageBySession } from "./owned-usage.ts";
import { recordTrainingSample } from "./samples.ts";
import { chargePingsToTask, closeSpans } from "./spans.ts";

/** Measures a task on the stored rows, and saves it. */
export function remeasureAndSaveTask(context: MeasurementContext, task: TaskRecord): TaskRecord {
  const { store } = context;
  let ownedUsage = listTaskUsageBySession(store, task, getDefaultLeaseMs(context));
  if ([releaseNoteAuthorSession(task, ownedUsage), chargeUnownedPingsToTask(context, task, ownedUsage)].includes(true))
    ownedUsage = listTaskUsageBySession(store, task, getDefaultLeaseMs(context));
  if (task.matchesAnyAgent) task.agent = ownedUsage[0]?.turns.threads[0]?.agent ?? task.agent;
  task.enteredSessions = task.enteredSessions.filter((id) =>
    ownedUsage.some(({ session, role, requests }) => session === id && role !== "ping" && requests.length > 0),
  );
  recordEnteredSessions(context, task, ownedUsage);
  markNoteAuthorsHandedOff(context, task, ownedUsage);

  const getPrice = task.finishedAt === null ? context.getPrice : createPinningPriceLookup(task, context.getPrice);
  task.measured = measureTask(task, ownedUsage, getPrice);
  const rows = ownedUsage.flatMap((owned) => owned.requests.map(({ thread, index }): RowReference => [thread, index]));
  store.owners.put(task, [...rows, ...(task.pingRows ?? [])]);
  if (task.measured)
    task.startedAt ??= Math.max(
      task.routedAt,
      Math.min(context.now, ...ownedUsage.map((owned) => owned.requests[0]?.at ?? Infinity)),
    );
  if (task.finishedAt !== null) {
    task.state = task.measured ? "measured" : "unmeasured";
    // With only its note measured, or with requests missing, a task's cost says nothing about its route.
    const isComplete = task.enteredSessions.length > 0 && !ownedUsage.some((owned) => owned.isIncomplete);
    const raw = isComplete ? task.estimate?.raw : undefined;
    task.ratio = task.measured && raw ? roundFloatError(task.measured.cost / raw) : null;
    recordTrainingSample(context, task, ownedUsage, getPrice);
  } else if (isOpen(task)) {
    if (task.measured) task.state = "running";
    task.advice = computeTaskWarnings(context, task);
    const written = ownedUsage.flatMap((owned) => owned.turns.threads.map((thread) => thread.writtenAt));
    task.leaseRenewedAt = written.reduce((a, b) => Math.max(a, Math.min(b, context.now)), task.leaseRenewedAt);
  }
  saveTaskAndAppendEvents(context, task);
  return task;
}

/** Includes finished tasks, because subagents can write after the finish. */
export function remeasureStaleTasks(context: MeasurementContext): void {
  const { store } = context;
  const affected = new Set<number>();
  for (const stale of store.tasks.takeStaleThreads()) {
    const thread = store.threads.get(stale.thread);
    const session = store.threads.getRootSession(stale.thread)?.id;
    if (!thread || session === undefined) continue;
    const since = Math.min(new SessionTurns(store, session).getEarliestTurnStart(thread, stale.turn), context.now);
    for (const span of store.tasks.listSpans(session, since)) affected.add(span.task);
  }
  for (const taskNumber of affected) {
    const task = store.tasks.get(taskNumber);
    if (task) remeasureAndSaveTask(context, task);
  }
}

/** The session that writes the note is held until the new session's first request. */
function releaseNoteAuthorSession(task: TaskRecord, ownedUsage: OwnedUsage[]): boolean {
  let released = false;
  for (const note of task.spans.filter((span) => span.role === "note")) {
    const successors = ownedUsage.filter((owned) => owned.role === "work" && owned.session !== note.session);
    const first = Math.min(
      ...successors.map((owned) => owned.requests.find(({ at }) => at >= note.from)?.at ?? Infinity),
    );
    if (first >= note.to) continue;
    closeSpans(task, first, (span) => span === note);
    released = true;
  }
  return released;
}

/** Labels each session in which the task has made its first request, for later routes. */
function recordEnteredSessions({ store }: WriteContext, task: TaskRecord, ownedUsage: OwnedUsage[]): void {
  for (const { session, role, requests, turns } of ownedUsage) {
    const [first] = requests;
    if (role !== "work" || !first || task.enteredSessions.includes(session)) continue;
    task.enteredSessions.push(session);
    const isolated = task.relation === "isolated";
    const attributes = store.tasks.getSessionAttributes(session);
    store.tasks.updateSessionAttributes(session, {
      label: task.label ?? attributes.label,
      isolated: isolated || attributes.isolated,
      handedOff: false,
    });
    const isNew = (turns.threads[0]?.firstAt ?? 0) >= task.routedAt || !turns.findRequestBefore(first.begunAt);
    if (isNew && !isolated && !isMeter(task)) store.tasks.addCreatedSession(task.agent, task.cwd, task.number, session);
  }
}

/** Marks a note's author as handed off once the new session has a request. If append was advised, no note may exist. */
function markNoteAuthorsHandedOff({ store }: WriteContext, task: TaskRecord, ownedUsage: OwnedUsage[]): void {
  if (task.session === null || !task.enteredSessions.includes(task.session)) return;
  const didWriteNote = (author: string | null) =>
    ownedUsage.some(({ session, role, requests }) => session === author && role === "note" && requests.length > 0);
  if (task.route === "handoff" && task.answer?.route === "append") {
    task.estimate = didWriteNote(task.noteSessionId) ? task.answer.estimates.handoff : task.estimateWithoutNote;
  }
  for (const author of listTaskSessions(task, "note")) {
    const wasAsked = author === task.answer?.fromSessionId || task.enteredSessions.includes(author);
    if (task.retiredSessions.includes(author) || !(wasAsked || didWriteNote(author))) continue;
    task.retiredSessions.push(author);
    store.tasks.updateSessionAttributes(author, { handedOff: true });
  }
}

/** Pings sent between tasks are charged to the first task that uses the cache that they kept warm. */
function chargeUnownedPingsToTask({ store }: WriteContext, task: TaskRecord, ownedUsage: OwnedUsage[]): boolean {
  let hasCharged = false;
  for (const { session, role, requests, turns } of ownedUsage) {
    const [first] = requests;
    if (!first || role === "ping") continue;
    let lastUsed: number | undefined;
    for (const wait of [...store.waits.listForSession(session)]) {
      lastUsed ??= turns.findRequestBefore(first.begunAt)?.sentAt ?? 0;
      if (wait.idleUntil < lastUsed) break;
      const pings = wait.pings.filter((ping) => ping.task === null && ping.at <= first.at);
      if (pings.length === 0) continue;
      chargePingsToTask(store, task, session, pings);
      store.waits.put(wait);
      hasCharged = true;
    }
  }
  return hasCharged;
}

/** A finished task keeps the first price that each of its models had. */
function createPinningPriceLookup(task: TaskRecord, getPrice: PriceLookup): PriceLookup {
  task.prices = task.prices.filter(([, price]) => price !== null);
  return (model, at) => {
    const pinned = task.prices.find(([name]) => name === model);
    if (pinned) return pinned[1];
    const price = getPrice(model, at);
    if (price && !price.variesByHour) task.prices.push([model, price]);
    return price;
  };
}
