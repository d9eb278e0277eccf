import { hash } from "node:crypto";
import { readSync, type Stats, statSync } from "node:fs";
import type { Cursor } from "../../model/cursor.ts";

const SAMPLE_BYTES = 1024;

export const isCompressed = (path: string): boolean => path.endsWith(".zst");

const isUnchanged = (cursor: Cursor, file: Stats) =>
  cursor.inode === file.ino && cursor.size === file.size && cursor.modifiedAt === file.mtimeMs;

/** A hash of the file's first bytes and of those just before the offset. */
export function computeFingerprint(fd: number, offset: number): string {
  const length = Math.min(offset, SAMPLE_BYTES);
  const sample = Buffer.alloc(2 * length);
  readSync(fd, sample, 0, length, 0);
  readSync(fd, sample, length, length, offset - length);
  return hash("sha256", sample, "base64").slice(0, 16);
}

/** Whether the file has only grown. Anything else is read again from its start, which is always safe. */
export function canResumeFromCursor(cursor: Cursor, file: Stats, fd: number, path: string): boolean {
  if (isUnchanged(cursor, file)) return true;
  if (isCompressed(path) || cursor.inode !== file.ino || file.size <= cursor.size) return false;
  return cursor.fingerprint === computeFingerprint(fd, cursor.offset);
}

/** A database and its write-ahead log as one file, since a commit may change only the log. null if it is gone. */
export function statDatabase(path: string): Stats | null {
  const [stats, log] = [path, `${path}-wal`].map((file) => statSync(file, { throwIfNoEntry: false }));
  if (!stats || !log) return stats ?? null;
  return Object.assign(stats, { size: stats.size + log.size, mtimeMs: Math.max(stats.mtimeMs, log.mtimeMs) });
}
