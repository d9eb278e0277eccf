import { StoreEnvironment } from "./environment.ts";
import { MIGRATIONS } from "./migrations/upgrade.ts";
import type { ReadonlyTables, Tables } from "./tables.ts";
/** The tables' read methods. Writing takes a transaction, which passes the writable store to its callback. */
export interface ReadonlyStore extends ReadonlyTables {
  transaction<Result>(work: (store: Store) => Result): Result;
}

export interface Store extends Tables, AsyncDisposable {
  environment: StoreEnvironment;
  transaction<Result>(work: (store: Store) => Result): Result;
}

/** Opens or creates the store in the directory `path`, and migrates it to the current format. */
export function openStore(path: string, migrations = MIGRATIONS): Store {
  const environment = new StoreEnvironment(path, migrations);
  const store: Store = {
    ...environment.tables,
    environment,
    transaction: (work) => environment.transact(() => work(store)),
    [Symbol.asyncDispose]: () => environment.close(),
  };
  return store;
}
