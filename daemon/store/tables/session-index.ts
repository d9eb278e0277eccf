import type { Database, RootDatabase } from "lmdb";
import type { Agent } from "../../../proto/fields.ts";
import type { ApiRequest, ReportedTotals } from "../../model/events.ts";
import type { Thread } from "../../model/thread.ts";
import type { HistoryRevision } from "../history-revision.ts";

/** Consecutive main-chain requests with one model and one CLI version. */
export type ModelRun = [model: string, version: string | null, firstAt: number, lastAt: number];

/** The session fields that every report needs, in a form that is quick to scan. */
export interface SessionIndexEntry {
  number: number;
  agent: Agent;
  cwd: string | null;
  lastAt: number;
  runs: ModelRun[];
  reportedTotals: ReportedTotals | null;
}

type Cells = [Agent, string | null, number, ModelRun[], ReportedTotals | null];

/** A session that swaps models at every turn has its further runs merged. */
const MAX_RUNS = 64;

export class SessionIndexTable {
  readonly #db: Database<Cells, number>;
  readonly #revision: HistoryRevision;

  readonly list: () => readonly SessionIndexEntry[];

  constructor(root: RootDatabase, revision: HistoryRevision) {
    this.#revision = revision;
    this.#db = root.openDB({ name: "sessionIndex" });
    this.list = revision.memoize(() => this.#readEntries());
  }

  /** Stores a session's current state and adds its new requests. Subagents have no entry. */
  update({ number, agent, cwd, lastAt, reportedTotals, parent }: Thread, requests: ApiRequest[]): void {
    if (parent !== null) return;
    const runs = this.#db.get(number)?.[3] ?? [];
    for (const { chain, context, model, version, at } of requests) {
      if (chain !== "main" || context === 0) continue;
      const run = runs
        .slice(runs.length < MAX_RUNS ? -1 : 0)
        .findLast((modelRun) => modelRun[0] === model && modelRun[1] === version);
      if (run) run[3] = Math.max(run[3], at);
      else runs.push([model, version, at, at]);
    }
    this.#db.putSync(number, [agent, cwd, lastAt, runs, reportedTotals]);
    this.#revision.markChanged();
  }

  #readEntries(): SessionIndexEntry[] {
    return Array.from(this.#db.getRange(), ({ key: threadNumber, value }) => ({
      number: threadNumber,
      agent: value[0],
      cwd: value[1],
      lastAt: value[2],
      runs: value[3],
      reportedTotals: value[4],
    }));
  }
}
