import type { Database, RootDatabase } from "lmdb";

// These map the agents' ids to rows, which is what makes every insert idempotent.

/** A row that holds a request. `isMarkedCopy` is 1 if its file showed it to be a copy. */
export type RequestHolder = [thread: number, index: number, isMarkedCopy: 0 | 1];

/** An index of ids that any file may repeat. */
export class GlobalIdIndex<Value> {
  readonly #db: Database<Value, string>;
  /** The current transaction's lookups, since a response's lines come close together. */
  readonly #lookups = new Map<string, Value | undefined>();

  constructor(root: RootDatabase, name: string) {
    this.#db = root.openDB({ name });
  }

  get(id: string): Value | undefined {
    if (!this.#lookups.has(id)) this.#lookups.set(id, this.#db.get(id));
    return this.#lookups.get(id);
  }

  put(id: string, value: Value): void {
    this.#lookups.set(id, value);
    this.#db.putSync(id, value);
  }

  flush(): void {
    this.#lookups.clear();
  }

  discard(): void {
    this.#lookups.clear();
  }
}

interface LoadedIds<Value> {
  values: Map<string, Value>;
  /** How many of the thread's stored lists are in `values`. */
  lists: number;
}

const MAX_CACHED_IDS = 20_000;

/**
 * Ids that mean something only within a thread. Each commit stores its new ones as one list, which is far cheaper than
 * a key for each, and a thread's lists are read into memory when it is next written to.
 */
export class ThreadIdIndex<Value> {
  readonly #db: Database<[ids: string[], values: Value[]], [thread: number, list: number]>;
  readonly #cache = new Map<number, LoadedIds<Value>>();
  /** The threads in use in the current transaction, with their new ids. */
  readonly #activeThreads = new Map<number, { loaded: LoadedIds<Value>; ids: string[]; values: Value[] }>();

  constructor(root: RootDatabase, name: string) {
    this.#db = root.openDB({ name });
  }

  get(thread: number, id: string): Value | undefined {
    return this.#loadThread(thread).loaded.values.get(id);
  }

  put(thread: number, id: string, value: Value): void {
    const { loaded, ids, values } = this.#loadThread(thread);
    loaded.values.set(id, value);
    ids.push(id);
    values.push(value);
  }

  flush(): void {
    for (const [thread, { loaded, ids, values }] of this.#activeThreads) {
      if (ids.length > 0) this.#db.putSync([thread, loaded.lists++], [ids, values]);
    }
    let cached = 0;
    for (const [thread, { values }] of [...this.#cache].reverse()) {
      cached += values.size + 100;
      if (cached > MAX_CACHED_IDS && !this.#activeThreads.has(thread)) this.#cache.delete(thread);
    }
    this.#activeThreads.clear();
  }

  /** After a failed transaction, memory may hold ids that the store does not. */
  discard(): void {
    this.#cache.clear();
    this.#activeThreads.clear();
  }

  #loadThread(thread: number) {
    let active = this.#activeThreads.get(thread);
    if (active) return active;
    const loaded = this.#cache.get(thread) ?? { values: new Map(), lists: 0 };
    // Lists are append-only, so this loads what other processes have added.
    for (let list = this.#db.get([thread, loaded.lists]); list; list = this.#db.get([thread, ++loaded.lists])) {
      for (const [index, value] of list[1].entries()) loaded.values.set(list[0][index] ?? "", value);
    }
    this.#cache.delete(thread);
    this.#cache.set(thread, loaded);
    active = { loaded, ids: [], values: [] };
    this.#activeThreads.set(thread, active);
    return active;
  }
}
