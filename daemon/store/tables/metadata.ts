import type { Database, RootDatabase } from "lmdb";
import type { Agent } from "../../../proto/fields.ts";
import type { Settings } from "../../../proto/settings.ts";
import type { TunedSetting } from "../../../proto/tuning.ts";

/** Single values that outlive a process. */
interface StoreMetadata {
  format: number;
  /** The demo made this store. */
  synthetic: true;
  /** See `HistoryRevision`. */
  historyRevision: number;
  /** The last settings that were valid. */
  settings: Settings;
  /** The patterns with which the stored paths were last redacted. */
  secretPatterns: string[];
  /** Identifies the prices with which unpriced tasks were last checked. */
  priceVersion: string;
  /** How far each agent's latest tasks fell outside their uncalibrated forecast ranges. */
  rangeScores: Partial<Record<Agent, [task: number, score: number][]>>;
  /** The keys of the latest budget events that were sent. */
  budgetEvents: string[];
  /** Identifies this store to a team's database, whatever its host is called. */
  machine: { id: string; storeStamp: number };
  /** The outcome of syncing to that `server`. */
  teamSync: { server: string; syncedAt: number | null; error: string | null };
  /** When the daemon was last known to be up. */
  heartbeat: number;
  /** The tuned settings as tuning last saw them, and the last task that was routed before they took these values. */
  tuned: { values: Record<TunedSetting, number>; afterTask: number };
  lastReview: { at: number; reason: string };
  nextReview: { schedule: string; madeAt: number; at: number | null };
}

export class MetadataTable {
  readonly #db: Database;

  constructor(root: RootDatabase) {
    // Every release looks for the format number under this table name, so the name must never change.
    this.#db = root.openDB({ name: "facts" });
  }

  get<Name extends keyof StoreMetadata>(name: Name): StoreMetadata[Name] | undefined {
    return this.#db.get(name);
  }

  put<Name extends keyof StoreMetadata>(name: Name, value: StoreMetadata[Name]): void {
    this.#db.putSync(name, value);
  }
}
