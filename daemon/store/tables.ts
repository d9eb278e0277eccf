import type { RootDatabase } from "lmdb";
import { HistoryRevision } from "./history-revision.ts";
import { AgentChangeTable } from "./tables/agent-changes.ts";
import { AttributionTable } from "./tables/attribution.ts";
import { CursorTable } from "./tables/cursors.ts";
import { EventTable } from "./tables/events.ts";
import type { HistoryTables } from "./tables/history.ts";
import { openHistoryTables } from "./tables/history.ts";
import { LimitTable } from "./tables/limits.ts";
import { MetadataTable } from "./tables/metadata.ts";
import { ObservationTable } from "./tables/observations.ts";
import { OwnerTable } from "./tables/owners.ts";
import { RegimeTable } from "./tables/regimes.ts";
import { SessionIndexTable } from "./tables/session-index.ts";
import { SourceTable } from "./tables/sources.ts";
import { SumTable } from "./tables/sums.ts";
import { TaskTable } from "./tables/tasks.ts";
import { ThreadTable } from "./tables/threads.ts";
import { TuningTable } from "./tables/tuning.ts";
import { WaitTable } from "./tables/waits.ts";

export function openTables(root: RootDatabase) {
  const metadata = new MetadataTable(root);
  const revision = new HistoryRevision(metadata);
  const sums = new SumTable(root, revision);
  return {
    sums,
    metadata,
    sources: new SourceTable(root),
    cursors: new CursorTable(root),
    threads: new ThreadTable(root),
    history: openHistoryTables(root, sums, revision),
    sessionIndex: new SessionIndexTable(root, revision),
    owners: new OwnerTable(root),
    regimes: new RegimeTable(root),
    tasks: new TaskTable(root),
    observations: new ObservationTable(root),
    waits: new WaitTable(root),
    events: new EventTable(root),
    tuning: new TuningTable(root),
    attribution: new AttributionTable(root),
    limits: new LimitTable(root),
    agentChanges: new AgentChangeTable(root),
  };
}

export type Tables = ReturnType<typeof openTables>;

/** A method whose name starts with one of these verbs does not write. */
type ReadMethodName = `${"get" | "find" | "list" | "scan" | "count" | "has" | "is"}${string}`;
type ReadMethods<Table> = Pick<Table, keyof Table & ReadMethodName>;

export type ReadonlyTables = { [Name in Exclude<keyof Tables, "history">]: ReadMethods<Tables[Name]> } & {
  history: { [Name in keyof HistoryTables]: ReadMethods<HistoryTables[Name]> };
};
