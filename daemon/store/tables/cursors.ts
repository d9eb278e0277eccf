import { basename, dirname } from "node:path";
import type { Database, RootDatabase } from "lmdb";
import { type Cursor, type FileStamp, toFileStamp } from "../../model/cursor.ts";
import { countEntries } from "../count-entries.ts";

export interface DamagedFile {
  path: string;
  lines: number;
  /** See `Cursor.usageGaps`. Format 2 did not record them. */
  usageGaps?: number[];
  formatWarning?: string;
}

export class CursorTable {
  readonly #cursors: Database<Cursor, string>;
  /** The part of each cursor that every scan reads. */
  readonly #stamps: Database<FileStamp, string>;
  /** A digest of each directory's file stats, from when all its files had been read. */
  readonly #directoryDigests: Database<string, string>;
  /** Keyed by thread and file name, so that a moved or compressed file's bad lines count once. */
  readonly #damage: Database<DamagedFile, [thread: string, file: string]>;
  readonly #unreadable: Database<string, string>;

  constructor(root: RootDatabase) {
    this.#unreadable = root.openDB({ name: "unreadable" });
    this.#cursors = root.openDB({ name: "cursors" });
    this.#stamps = root.openDB({ name: "fileStamps" });
    this.#directoryDigests = root.openDB({ name: "directoryDigests" });
    this.#damage = root.openDB({ name: "damage" });
  }

  get(path: string): Cursor | undefined {
    return this.#cursors.get(path);
  }

  getFileStamp(path: string): FileStamp | undefined {
    return this.#stamps.get(path);
  }

  lacksDetail(path: string): boolean {
    return this.getFileStamp(path)?.[5] ?? false;
  }

  getDirectoryDigest(directory: string): string | undefined {
    return this.#directoryDigests.get(directory);
  }

  putDirectoryDigests(directories: { directory: string; digest: string }[]): void {
    for (const { directory, digest } of directories) this.#directoryDigests.putSync(directory, digest);
  }

  count(): number {
    return countEntries(this.#stamps);
  }

  /** The files of at least `minBytes` that were last modified at or after `since`. */
  listModifiedSince(since: number, minBytes: number): Iterable<{ path: string; modifiedAt: number }> {
    return this.#stamps
      .getRange()
      .filter(({ value: [, size, modifiedAt] }) => size >= minBytes && modifiedAt >= since)
      .map(({ key, value }) => ({ path: key, modifiedAt: value[2] }));
  }

  listDamagedFiles(): (DamagedFile & { threadId: string })[] {
    return Array.from(this.#damage.getRange(), ({ key: [threadId], value }) => ({ ...value, threadId }));
  }

  listUsageGaps(threadId: string): number[] {
    return [...this.#damage.getRange({ start: [threadId, ""], end: [threadId, "\uffff"] })].flatMap(
      ({ value }) => value.usageGaps ?? [],
    );
  }

  /** The transcripts and directories whose last read failed. */
  listUnreadable(): { path: string; why: string }[] {
    return Array.from(this.#unreadable.getRange(), ({ key, value }) => ({ path: key, why: value }));
  }

  /** A null `why` records that the path is readable again, or gone. */
  putReadError(path: string, why: string | null): void {
    if (why === null) this.#unreadable.removeSync(path);
    else this.#unreadable.putSync(path, why);
  }

  /** Stores the cursor's next revision. Returns false if another reader stored it first. */
  advance(path: string, cursor: Cursor): boolean {
    const before = this.get(path);
    if ((before?.revision ?? 0) !== cursor.revision - 1) return false;
    this.#cursors.putSync(path, cursor);
    this.#unreadable.removeSync(path);
    this.#stamps.putSync(path, toFileStamp(cursor));
    const key: [string, string] = [cursor.threads[0]?.[0] ?? "", basename(path, ".zst")];
    const { damagedLineCount: lines, usageGaps, formatWarning } = cursor;
    // A file in an unknown format may lack any of its requests.
    if (formatWarning)
      this.#damage.putSync(key, { path, lines, usageGaps: [...usageGaps, cursor.modifiedAt], formatWarning });
    else if (lines > 0) this.#damage.putSync(key, { path, lines, usageGaps });
    else if (!before || before.damagedLineCount > 0 || before.formatWarning) this.#damage.removeSync(key);
    return true;
  }

  /** Removes the cursors of deleted files. Their rows stay. */
  prune(isDeleted: (path: string) => boolean): void {
    const deletedPaths = [...this.#stamps.getKeys()].filter(isDeleted);
    if (deletedPaths.length === 0) return;
    this.#cursors.transactionSync(() => {
      for (const table of [this.#cursors, this.#stamps]) for (const path of deletedPaths) table.removeSync(path);
      for (const path of deletedPaths) this.#directoryDigests.removeSync(dirname(path));
    });
  }
}
