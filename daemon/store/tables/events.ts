import { EventEmitter } from "node:events";
import type { Database, RootDatabase } from "lmdb";
import type { ReckonEvent } from "../../../proto/event.ts";

const MAX_EVENTS = 10_000;

/** The latest events, numbered from 1. Each commits with the change that it reports. */
export class EventTable {
  /** Emits "added" after a transaction that added events, and "any" then too, or when a transcript has grown. */
  readonly signals = new EventEmitter().setMaxListeners(0);
  readonly #db: Database<ReckonEvent, number>;

  constructor(root: RootDatabase) {
    this.#db = root.openDB({ name: "events" });
    this.signals.on("added", () => this.signals.emit("any"));
  }

  /** Counts the commits of new lines that this process knows of. They are too many to be kept as events. */
  lineCommitCount = 0;

  countAndSignalLineCommit(): void {
    this.lineCommitCount++;
    this.signals.emit("any");
  }

  getLastId(): number {
    const [last = 0] = this.#db.getKeys({ reverse: true, limit: 1 });
    return last;
  }

  /** The id of the last event before a time. */
  getLastIdBefore(at: number): number {
    for (const { key, value } of this.#db.getRange({ reverse: true })) if (Date.parse(value.at) < at) return key;
    return 0;
  }

  listAfter(id: number, limit: number): ReckonEvent[] {
    return Array.from(this.#db.getRange({ start: id + 1, limit }), ({ value }) => value);
  }

  add(event: Omit<ReckonEvent, "id">): void {
    const id = this.getLastId() + 1;
    this.#db.putSync(id, { id, ...event });
    if (id > MAX_EVENTS) this.#db.removeSync(id - MAX_EVENTS);
    queueMicrotask(() => this.signals.emit("added"));
  }
}
