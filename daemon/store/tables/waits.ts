import type { Database, RootDatabase } from "lmdb";
import type { WaitRecord } from "../../model/wait-record.ts";
import { MAX_KEY } from "../keys.ts";

export class WaitTable {
  readonly #records: Database<WaitRecord, [session: string, since: number]>;
  /** Sessions whose wait may still call for a ping. */
  readonly #watched: Database<null, string>;

  constructor(root: RootDatabase) {
    this.#records = root.openDB({ name: "waits" });
    this.#watched = root.openDB({ name: "watchedWaits" });
  }

  getLatest(session: string): WaitRecord | undefined {
    const [last] = this.listForSession(session);
    return last;
  }

  /** Newest first. */
  listForSession(session: string): Iterable<WaitRecord> {
    return this.#records
      .getRange({ start: [session, MAX_KEY], end: [session, 0], reverse: true })
      .map(({ value }) => value);
  }

  isWatched(session: string): boolean {
    return this.#watched.doesExist(session);
  }

  list(): Iterable<WaitRecord> {
    return this.#records.getRange().map(({ value }) => value);
  }

  listWatched(): WaitRecord[] {
    return [...this.#watched.getKeys()].flatMap((session) => this.getLatest(session) ?? []);
  }

  put(wait: WaitRecord): void {
    this.#records.putSync([wait.session, wait.since], wait);
    if (wait.since !== this.getLatest(wait.session)?.since) return;
    if (wait.endedAt === null && wait.lastEmittedAdvice !== "stop") this.#watched.putSync(wait.session, null);
    else this.#watched.removeSync(wait.session);
  }
}
