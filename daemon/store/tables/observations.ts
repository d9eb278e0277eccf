import type { Database, RootDatabase } from "lmdb";
import type { Agent } from "../../../proto/fields.ts";
import type { Observation } from "../../model/shape.ts";
import { getProjectKey, MAX_KEY } from "../keys.ts";

export type ObservationScope = { agent: Agent } | { agent: Agent; cwd: string } | { agent: Agent; lane: string };

const getScopeKey = (scope: ObservationScope) =>
  "cwd" in scope
    ? getProjectKey(scope.agent, scope.cwd)
    : "lane" in scope
      ? `${scope.agent}:${scope.lane}`
      : scope.agent;

/** Each training sample's observation, indexed by its lane, its project and its agent. */
export class ObservationTable {
  readonly #db: Database<Observation, [scope: string, finishedAt: number, task: number]>;

  constructor(root: RootDatabase) {
    this.#db = root.openDB({ name: "observations" });
  }

  put(scope: ObservationScope, finishedAt: number, task: number, observation: Observation): void {
    this.#db.putSync([getScopeKey(scope), finishedAt, task], observation);
  }

  /** Oldest first. */
  listLatest(scope: ObservationScope, limit: number): Observation[] {
    const key = getScopeKey(scope);
    const range = this.#db.getRange({ start: [key, MAX_KEY, 0], end: [key, 0, 0], reverse: true, limit });
    return Array.from(range, ({ value }) => value).reverse();
  }
}
