import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Database, Key, RootDatabase } from "lmdb";
import { compileSecretPatterns } from "../../base/secrets.ts";

// Format 2 took some text for paths: URLs, the operands of failed calls, and the arguments of scripts.

/** Paths joined by newlines. `true` repeats the cell of the previous row. */
type PathCell = string | null | true;
type CallCells = [number, number, number, string, string, flags: number, number | null, PathCell, PathCell, PathCell];
interface StoredTask {
  cwd: string;
  measured: Record<"filesChanged" | "filesReadTwice" | "offBriefReads", string[] | null> | null;
}

/** A reader of format 2 would decode a plain map, which later formats write, as a `Map`. */
const FORMAT_2_ENCODING = { useRecords: true };
const FLAGS = { failed: 2, shell: 8, exitedWithLaterCommand: 128 | 256 };
const PATH_CELLS = [7, 8, 9] as const;
/** What `path.resolve` leaves of a URL. */
const RESOLVED_URL = /:\/|:[^/]*@|@[^/]*:|\/data:|\?[^/]*=/;
/** A name with an extension, unless it is a host's or an address, or one of the usual names that have none. */
const SOURCE_FILE_NAME =
  /\/([^/@=\s]*\.(?!(com|net|org|io|dev|corp|internal|local|lan)$)[a-z][a-z\d]{0,9}|[A-Z][a-z]+file|LICENSE|README|CODEOWNERS)$/;

/** Removes each stored string that is not known to be a path. The result is still a format 2 store. */
export function scrubFormat2(root: RootDatabase): void {
  const calls = root.openDB<CallCells[], [thread: number, page: number]>({ name: "calls" });
  const isSecret = compileSecretPatterns(root.openDB({ name: "facts" }).get("secretPatterns") ?? []);
  const hasFailed = ([, , , , , flags]: CallCells) =>
    (flags & FLAGS.failed) > 0 && (flags & FLAGS.exitedWithLaterCommand) !== FLAGS.exitedWithLaterCommand;

  const threads = root.openDB<{ paths: string[] }, number>({ name: "threads" });
  const storedPaths = new Set<string>();
  const keptPaths = new Set<string>();
  for (const { key, value: rows } of calls.getRange()) {
    // Reading a transcript again restores its real paths, so none of its doubtful ones has to be kept.
    const hasTranscript = threads.get(key[0])?.paths.some((path) => existsSync(path));
    for (const cells of expandRepeatedPaths(rows)) {
      for (const path of PATH_CELLS.flatMap((index) => splitPaths(cells[index]))) {
        storedPaths.add(path);
        if (keptPaths.has(path) || hasFailed(cells) || RESOLVED_URL.test(path) || isSecret(path)) continue;
        if (!(cells[5] & FLAGS.shell) || existsSync(path) || (!hasTranscript && SOURCE_FILE_NAME.test(path)))
          keptPaths.add(path);
      }
    }
  }

  rewriteTable(calls, (rows) => {
    for (const cells of expandRepeatedPaths(rows))
      for (const index of PATH_CELLS)
        cells[index] =
          splitPaths(cells[index])
            .filter((path) => keptPaths.has(path))
            .join("\n") || null;
    return rows;
  });
  rewriteTable(root.openDB<StoredTask>({ name: "tasks", ...FORMAT_2_ENCODING }), (task) => {
    const { cwd, measured } = task;
    if (!measured) return task;
    for (const field of ["filesChanged", "filesReadTwice", "offBriefReads"] as const)
      measured[field] &&= measured[field].filter((path) => keptPaths.has(resolve(cwd, path)));
    return task;
  });
  rewriteTable(
    root.openDB<{ kind: string; cwd: string | null; subject: string }>({ name: "decisions", ...FORMAT_2_ENCODING }),
    (decision) => {
      const path = resolve(decision.cwd ?? "/", decision.subject);
      return storedPaths.has(path) && !keptPaths.has(path) ? null : decision;
    },
  );
}

const splitPaths = (cell: PathCell) => (typeof cell === "string" ? cell.split("\n") : []);

function expandRepeatedPaths(rows: CallCells[]): CallCells[] {
  for (const [rowIndex, cells] of rows.entries())
    for (const index of PATH_CELLS) if (cells[index] === true) cells[index] = rows[rowIndex - 1]?.[index] ?? null;
  return rows;
}

/** Writes every record to a new page, since an updated page keeps remnants of its old values. */
function rewriteTable<Value, TableKey extends Key>(
  table: Database<Value, TableKey>,
  update: (value: Value) => Value | null,
): void {
  const records = Array.from(table.getRange(), ({ key, value }) => ({ key, value: update(value) }));
  table.clearSync();
  for (const { key, value } of records) if (value !== null) table.putSync(key, value);
}
