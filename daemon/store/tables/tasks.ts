import type { Database, RootDatabase } from "lmdb";
import type { Agent } from "../../../proto/fields.ts";
import type { Route } from "../../../proto/route.ts";
import { isOpen, OPEN_END, type TaskRecord } from "../../model/task-record.ts";
import { getProjectKey, hashKey, MAX_KEY } from "../keys.ts";

/** What routed tasks have done with a session. */
export interface SessionAttributes {
  label: string | null;
  isolated: boolean;
  handedOff: boolean;
  pingedAt: number | null;
}

export interface CalibrationSample {
  task: number;
  finishedAt: number;
  ratio: number;
  cost: number;
  /** The guess settings at the time. A ratio applies only to the formula with the same guesses. */
  guessSignature: string;
}

/** The lane is null for the window of all lanes. */
export type CalibrationWindowKey = [agent: Agent, route: Route, lane: string | null];

type StoredKey = [Agent, Route] | [Agent, Route, string];

const toStoredKey = ([agent, route, lane]: CalibrationWindowKey): StoredKey =>
  lane === null ? [agent, route] : [agent, route, lane];

/** Tasks, their spans and their calibration windows. */
export class TaskTable {
  readonly #records: Database<TaskRecord, number>;
  readonly #open: Database<null, number>;
  readonly #labels: Database<null, [label: string, task: number]>;
  readonly #keys: Database<number, string>;
  /** The start of each span, keyed by its end. A span that ends at OPEN_END is a lease. */
  readonly #spans: Database<number, [session: string, to: number, task: number]>;
  /** Threads that changed under a task, with the earliest turn that did. */
  readonly #stale: Database<number, number>;
  readonly #sessionAttributes: Database<SessionAttributes, string>;
  readonly #created: Database<null, [place: string, task: number, session: string]>;
  readonly #windows: Database<CalibrationSample[], StoredKey>;

  constructor(root: RootDatabase) {
    this.#records = root.openDB({ name: "tasks" });
    this.#open = root.openDB({ name: "openTasks" });
    this.#labels = root.openDB({ name: "labels" });
    this.#keys = root.openDB({ name: "idempotencyKeys" });
    this.#spans = root.openDB({ name: "spans" });
    this.#stale = root.openDB({ name: "staleThreads" });
    this.#sessionAttributes = root.openDB({ name: "sessionMarks" });
    this.#created = root.openDB({ name: "createdSessions" });
    this.#windows = root.openDB({ name: "windows" });
  }

  get(taskNumber: number): TaskRecord | undefined {
    return this.#records.get(taskNumber);
  }

  findByIdempotencyKey(idempotencyKey: string): TaskRecord | undefined {
    const taskNumber = this.#keys.get(idempotencyKey);
    return taskNumber === undefined ? undefined : this.get(taskNumber);
  }

  /** Tasks numbered below `before`, newest first. */
  listNewest(before = MAX_KEY): Iterable<TaskRecord> {
    return this.#records.getRange({ start: before - 1, reverse: true }).map(({ value }) => value);
  }

  /** The same, of those with a label. */
  *listByLabel(label: string, before = MAX_KEY): Generator<TaskRecord> {
    const key = hashKey(label);
    for (const [, taskNumber] of this.#labels.getKeys({ start: [key, before - 1], end: [key, 0], reverse: true })) {
      const task = this.get(taskNumber);
      if (task) yield task;
    }
  }

  /** Tasks numbered above `taskNumber`, oldest first. */
  listAfter(taskNumber: number, { snapshot = true } = {}): Iterable<TaskRecord> {
    return this.#records.getRange({ start: taskNumber + 1, snapshot }).map(({ value }) => value);
  }

  listOpen(): TaskRecord[] {
    return [...this.#open.getKeys()].flatMap((taskNumber) => this.get(taskNumber) ?? []);
  }

  getNextNumber(): number {
    const [last = 0] = this.#records.getKeys({ reverse: true, limit: 1 });
    return last + 1;
  }

  put(task: TaskRecord): void {
    const before = this.get(task.number);
    for (const span of before?.spans ?? []) this.#spans.removeSync([span.session, span.to, task.number]);
    for (const span of task.spans) this.#spans.putSync([span.session, span.to, task.number], span.from);
    if (before?.idempotency && !task.idempotency) this.#keys.removeSync(before.idempotency.key);
    if (!before && task.idempotency) this.#keys.putSync(task.idempotency.key, task.number);
    if (!before && task.label !== null) this.#labels.putSync([hashKey(task.label), task.number], null);
    if (isOpen(task)) this.#open.putSync(task.number, null);
    else this.#open.removeSync(task.number);
    this.#records.putSync(task.number, task);
  }

  /** The spans on a session that end at or after a time, in order. */
  listSpans(session: string, since: number): { from: number; to: number; task: number }[] {
    const range = this.#spans.getRange({ start: [session, since, 0], end: [session, OPEN_END, MAX_KEY] });
    return Array.from(range, ({ key: [, to, task], value: from }) => ({ from, to, task }));
  }

  findFirstSpan(session: string): { task: number } | undefined {
    const [key] = this.#spans.getKeys({ start: [session, 0, 0], end: [session, OPEN_END, MAX_KEY], limit: 1 });
    return key && { task: key[2] };
  }

  findLastSpan(session: string): { from: number; to: number } | undefined {
    const [last] = this.#spans.getRange({
      start: [session, OPEN_END, MAX_KEY],
      end: [session, 0, 0],
      reverse: true,
      limit: 1,
    });
    return last && { from: last.value, to: last.key[1] };
  }

  hasSpans(session: string): boolean {
    return this.#spans.getKeysCount({ start: [session, 0, 0], end: [session, OPEN_END, MAX_KEY] }) > 0;
  }

  findLeaseholder(session: string): TaskRecord | undefined {
    const [lease] = this.listSpans(session, OPEN_END);
    return lease && this.get(lease.task);
  }

  markThreadStale(thread: number, turn: number): void {
    if (turn < (this.#stale.get(thread) ?? Infinity)) this.#stale.putSync(thread, turn);
  }

  hasStaleThreads(): boolean {
    return this.#stale.getKeysCount() > 0;
  }

  takeStaleThreads(): { thread: number; turn: number }[] {
    const stale = Array.from(this.#stale.getRange(), ({ key, value }) => ({ thread: key, turn: value }));
    for (const { thread } of stale) this.#stale.removeSync(thread);
    return stale;
  }

  getSessionAttributes(session: string): SessionAttributes {
    return this.#sessionAttributes.get(session) ?? { label: null, isolated: false, handedOff: false, pingedAt: null };
  }

  updateSessionAttributes(session: string, attributes: Partial<SessionAttributes>): void {
    this.#sessionAttributes.putSync(session, { ...this.getSessionAttributes(session), ...attributes });
  }

  /** The sessions that routes created in a project, newest first. */
  listCreatedSessions(agent: Agent, cwd: string): Iterable<{ task: number; session: string }> {
    const projectKey = getProjectKey(agent, cwd);
    const keys = this.#created.getKeys({ start: [projectKey, MAX_KEY, ""], end: [projectKey, 0, ""], reverse: true });
    return keys.map(([, task, session]) => ({ task, session }));
  }

  addCreatedSession(agent: Agent, cwd: string, task: number, session: string): void {
    this.#created.putSync([getProjectKey(agent, cwd), task, session], null);
  }

  removeCreatedSession(agent: Agent, cwd: string, task: number, session: string): void {
    this.#created.removeSync([getProjectKey(agent, cwd), task, session]);
  }

  getWindow(key: CalibrationWindowKey): CalibrationSample[] {
    return this.#windows.get(toStoredKey(key)) ?? [];
  }

  listWindowKeys(): CalibrationWindowKey[] {
    return Array.from(this.#windows.getKeys(), ([agent, route, lane = null]) => [agent, route, lane]);
  }

  putWindow(key: CalibrationWindowKey, samples: CalibrationSample[]): void {
    this.#windows.putSync(toStoredKey(key), samples);
  }
}
