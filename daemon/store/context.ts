import type { Settings } from "../../proto/settings.ts";
import type { PriceLookup } from "../model/price.ts";
import type { ReadonlyStore, Store } from "./store.ts";
/** What a query needs. It is built for each call, so `settings` and `now` are constant during one. */
export interface ReadContext {
  store: ReadonlyStore;
  settings: Settings;
  now: number;
  getPrice: PriceLookup;
  /** The time since `since`, less the time in which the daemon saw the machine sleep. */
  getAwakeMs(since: number): number;
  /** The agent directories that this process reads. The store may also hold the history of others. */
  sources: { listSourceDirectories(): string[]; isInsideAnyRoot(path: string): boolean };
}

/** A context inside a write transaction. Only `runInTransaction` creates one. */
export interface WriteContext extends ReadContext {
  store: Store;
}

/** Commits all of `work`'s writes, or none. No other thread or process writes meanwhile. */
export function runInTransaction<Context extends ReadContext, Result>(
  context: Context,
  work: (context: Context & WriteContext) => Result,
): Result {
  return context.store.transaction((store) => work({ ...context, store }));
}
