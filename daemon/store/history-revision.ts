import { memoizeLast } from "../base/memoize-last.ts";
import type { MetadataTable } from "./tables/metadata.ts";

/** Counts the commits, by any process, that changed a table whose decoded form is cached. */
export class HistoryRevision {
  readonly #metadata: MetadataTable;
  #hasChanges = false;

  constructor(metadata: MetadataTable) {
    this.#metadata = metadata;
  }

  get(): number {
    return this.#metadata.get("historyRevision") ?? 0;
  }

  /** The returned function calls `read` once for each revision. Its callers must not change the result. */
  memoize<Value>(read: () => Value): () => Value {
    const readRevision = memoizeLast((_revision: number) => read());
    return () => readRevision(this.get());
  }

  markChanged(): void {
    this.#hasChanges = true;
  }

  flush(): void {
    if (this.#hasChanges) this.#metadata.put("historyRevision", this.get() + 1);
    this.discard();
  }

  discard(): void {
    this.#hasChanges = false;
  }
}
