import { existsSync, statSync } from "node:fs";
import { constants, DatabaseSync } from "node:sqlite";
import { pathToFileURL } from "node:url";
import type { Batch } from "../../model/batch.ts";
import type { Cursor } from "../../model/cursor.ts";
import { countUnreadBytes, toFileStamp } from "../../model/cursor.ts";
import type { SourceFile, SqliteSource } from "../adapter.ts";
import { getSourceDirectory } from "../source-directory.ts";
import { EventBuffer } from "./event-buffer.ts";
import { statDatabase } from "./file-identity.ts";

/** A write within this time of the last may leave the same size and modification time. */
const SETTLE_MS = 20;
const BUSY_TIMEOUT_MS = 200;
const MAX_ATTEMPTS = 3;

/** Reads a database's changes since its cursor. It is closed between batches, so that no checkpoint waits for it. */
export async function* readDatabaseBatches(
  source: SqliteSource,
  { root, path }: SourceFile,
  savedCursor: Cursor | undefined,
  getBatchBytes: () => number,
): AsyncGenerator<Batch> {
  let stats = statDatabase(path);
  if (!stats || (savedCursor && countUnreadBytes(toFileStamp(savedCursor), stats) < 0)) return;
  let state = savedCursor?.inode === stats.ino ? savedCursor.parserState : undefined;
  let revision = savedCursor?.revision ?? 0;
  for (let attempt = 1; stats; stats = statDatabase(path)) {
    const isSettled = Date.now() - stats.mtimeMs > SETTLE_MS;
    const reader = await source.createReader(structuredClone(state));
    const buffer = new EventBuffer([]);
    const progress = runInReadSnapshot(path, source.allowedTables, attempt === MAX_ATTEMPTS, (database) =>
      reader.readChanges(database, buffer, getBatchBytes()),
    );
    attempt = progress ? 1 : attempt + 1;
    if (!progress) continue;
    state = reader.state;
    const cursor: Cursor = {
      ...{ revision: ++revision, inode: stats.ino, size: stats.size, modifiedAt: stats.mtimeMs, fingerprint: "" },
      ...{ damagedLineCount: 0, usageGaps: [], threads: [], hasRecords: true, parserState: state },
      offset: progress.reachedEnd ? stats.size : 0,
      reachedEnd: progress.reachedEnd && isSettled,
      formatWarning: reader.formatWarning ?? undefined,
    };
    yield {
      ...{ path, cursor, bytes: progress.bytes, threads: buffer.takeBatch().threads },
      sourceDirectory: getSourceDirectory(root, source),
      createdAt: stats.birthtimeMs || stats.mtimeMs,
    };
    if (progress.reachedEnd) return;
  }
}

/**
 * Runs `read` in one transaction, without creating or writing any file. A plain read-only connection would create the
 * log and its index. Without them nothing locks out a writer, so the result is null if the file changed meanwhile.
 */
function runInReadSnapshot<Result>(
  path: string,
  allowedTables: string[],
  isLastAttempt: boolean,
  read: (database: DatabaseSync) => Result,
): Result | null {
  const [hasLog, hasIndex] = [existsSync(`${path}-wal`), existsSync(`${path}-shm`)];
  const isLocked = hasLog && hasIndex;
  const url = pathToFileURL(path);
  url.search = isLocked ? "readonly_shm=1" : hasLog ? "vfs=unix-none" : "immutable=1";
  const getDatabaseFileStamp = () => `${statSync(path).mtimeMs} ${statDatabase(path)?.mtimeMs}`;
  const stamp = getDatabaseFileStamp();
  try {
    using database = new DatabaseSync(url, { readOnly: true, timeout: BUSY_TIMEOUT_MS });
    // This mode keeps the log's index in memory.
    if (hasLog && !hasIndex) database.exec("PRAGMA locking_mode = EXCLUSIVE");
    database.setAuthorizer((action, table) =>
      action !== constants.SQLITE_READ || table === "sqlite_master" || allowedTables.includes(table ?? "")
        ? constants.SQLITE_OK
        : constants.SQLITE_DENY,
    );
    database.exec("BEGIN");
    const result = read(database);
    if (isLocked || getDatabaseFileStamp() === stamp) return result;
    throw new Error("it changed during every read");
  } catch (error) {
    if (isLastAttempt) throw error;
    return null;
  }
}
