import type { Database, RootDatabase } from "lmdb";
import type { Agent } from "../../../proto/fields.ts";
import type { LimitReading } from "../../model/events.ts";
import { hashKey } from "../keys.ts";

export interface StoredLimit extends LimitReading {
  agent: Agent;
  /** Each account has its own. */
  sourceDirectory: string;
}

const getLimitKey = ({ agent, sourceDirectory, name, windowMinutes }: StoredLimit) =>
  hashKey(JSON.stringify([agent, sourceDirectory, name, windowMinutes]));

export class LimitTable {
  readonly #db: Database<StoredLimit, string>;

  constructor(root: RootDatabase) {
    this.#db = root.openDB({ name: "limits" });
  }

  list(): StoredLimit[] {
    return Array.from(this.#db.getRange(), ({ value }) => value);
  }

  findPrevious(limit: StoredLimit): StoredLimit | undefined {
    return this.#db.get(getLimitKey(limit));
  }

  /** Keeps the latest reading, in whatever order they arrive. */
  put(limit: StoredLimit): void {
    if (limit.at >= (this.findPrevious(limit)?.at ?? 0)) this.#db.putSync(getLimitKey(limit), limit);
  }
}
