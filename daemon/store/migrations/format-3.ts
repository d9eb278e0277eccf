import { existsSync } from "node:fs";
import type { RootDatabase } from "lmdb";
import { isObject } from "../../base/json.ts";
import { resolveRealPath } from "../../base/paths.ts";

// A migration uses no table class or model type: those follow the current format, and this must not change with it.

/** New field names by their path in a format 2 record. Arrays add nothing to a path. */
type FieldRenames = Record<string, string>;

const FIELD_RENAMES: Record<string, FieldRenames> = {
  threads: {
    no: "number",
    lead: "primaryFile",
    rows: "rowCounts",
    tip: "contextState",
    working: "turnInProgress",
    reported: "subagentReports",
    costState: "reportedTotals",
  },
  tasks: {
    no: "number",
    anyAgent: "matchesAnyAgent",
    answered: "callerCount",
    best: "bestCandidateId",
    noteFrom: "noteSessionId",
    noteless: "estimateWithoutNote",
    offered: "candidateTokens",
    handoffs: "handoffCount",
    entered: "enteredSessions",
    retired: "retiredSessions",
    quietSince: "leaseRenewedAt",
    workedUntil: "timeBeforeClockReset",
    attended: "tracksDowntime",
  },
  windows: { guesses: "guessSignature" },
  waits: {
    quietUntil: "idleUntil",
    lead: "leadSeconds",
    announced: "lastEmittedAdvice",
    "pings.warmed": "refreshedCache",
    "context.weights.r": "readWeight",
    "context.weights.w": "writeWeight",
    "context.weights.o": "outputWeight",
    "context.weights.usd": "usdPerUnit",
  },
  changes: { no: "number", logged: "loggedLineCount" },
};

const TABLE_RENAMES = { outlines: "sessionIndex", lessons: "observations", shifts: "regimeChanges" };

/** Without these, every transcript on disk is read again from its start. Events are idempotent, so none counts twice. */
const CURSOR_TABLES = ["cursors", "stamps", "folders"];

export function migrateToFormat3(root: RootDatabase): void {
  for (const [name, renames] of Object.entries(FIELD_RENAMES)) {
    const table = root.openDB({ name });
    for (const key of [...table.getKeys()]) table.putSync(key, renameFields(table.get(key), renames, ""));
  }
  for (const [oldName, newName] of Object.entries(TABLE_RENAMES)) {
    const [oldTable, newTable] = [root.openDB({ name: oldName }), root.openDB({ name: newName })];
    for (const key of [...oldTable.getKeys()]) newTable.putSync(key, oldTable.get(key));
    oldTable.dropSync();
  }
  addSourceCells(root);
  for (const name of CURSOR_TABLES) root.openDB({ name }).dropSync();
}

/** A request row and a sum each gain a last cell, their source directory. It is known only if the transcript exists. */
function addSourceCells(root: RootDatabase): void {
  const threads = root.openDB<{ paths: string[] }, number>({ name: "threads" });
  const sources = root.openDB<string, number>({ name: "sources" });
  const sourceIds = new Map<string, number>();
  function getOrAssignSourceId(threadNumber: number): string | null {
    const path = threads.get(threadNumber)?.paths.find((candidate) => existsSync(candidate));
    const directory = /^(.*)\/(projects|sessions|archived_sessions)\//.exec(path ?? "")?.[1];
    return directory ? String(sourceIds.getOrInsert(resolveRealPath(directory), sourceIds.size)) : null;
  }
  for (const name of ["requests", "sums"]) {
    const table = root.openDB<unknown[][], [thread: number, page: number]>({ name });
    for (const key of [...table.getKeys()]) {
      const sourceId = getOrAssignSourceId(key[0]);
      table.putSync(
        key,
        (table.get(key) ?? []).map((cells) => [...cells, sourceId]),
      );
    }
  }
  for (const [directory, id] of sourceIds) sources.putSync(id, directory);
}

function renameFields(value: unknown, renames: FieldRenames, pathPrefix: string): unknown {
  if (Array.isArray(value)) return value.map((item) => renameFields(item, renames, pathPrefix));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([field, fieldValue]) => [
      renames[pathPrefix + field] ?? field,
      renameFields(fieldValue, renames, `${pathPrefix}${field}.`),
    ]),
  );
}
