import type { Database, RootDatabase } from "lmdb";

/** The agent directories that transcripts have been read from. Request rows refer to them by id. */
export class SourceTable {
  readonly #db: Database<string, number>;

  constructor(root: RootDatabase) {
    this.#db = root.openDB({ name: "sources" });
  }

  list(): { id: string; directory: string }[] {
    return Array.from(this.#db.getRange(), ({ key, value }) => ({ id: String(key), directory: value }));
  }

  /** Returns the directory's id, and assigns one if it is new. */
  register(directory: string): string {
    let id = 0;
    for (let stored = this.#db.get(id); stored !== undefined; stored = this.#db.get(++id))
      if (stored === directory) return String(id);
    this.#db.putSync(id, directory);
    return String(id);
  }
}
