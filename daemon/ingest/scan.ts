import { hash } from "node:crypto";
import { existsSync, type Stats, statSync } from "node:fs";
import { isCompressed, statDatabase } from "../agents/sources/file-identity.ts";
import type { TranscriptFile, TranscriptFinder } from "../agents/transcript-finder.ts";
import { getTranscriptSource } from "../agents/transcript-finder.ts";
import type { OnUnreadable } from "../base/directory-walk.ts";
import { countUnreadBytes } from "../model/cursor.ts";
import type { CursorTable } from "../store/tables/cursors.ts";

export interface PendingFile extends TranscriptFile {
  /** About how many bytes are new; -1 if the file has not changed. */
  unreadBytes: number;
  modifiedAt: number;
}

export interface ScanResult {
  files: number;
  backlog: PendingFile[];
  /** When each directory last changed. */
  activity: Map<string, number>;
  /** The directories whose digest differs from the stored one. It may be stored once the backlog has been read. */
  changed: { directory: string; digest: string; paths: string[] }[];
}

/** Stats every transcript. A directory with an unchanged digest needs no cursor lookups. */
export function* scanTranscripts(
  finder: TranscriptFinder,
  cursors: CursorTable,
  onUnreadable: OnUnreadable,
  canSkipDetail: (file: TranscriptFile, modifiedAt: number) => boolean,
): Generator<void, ScanResult> {
  const result: ScanResult = { files: 0, backlog: [], activity: new Map(), changed: [] };
  for (const { directory, files } of finder.listDirectories(onUnreadable)) {
    const statted: [TranscriptFile, Stats][] = [];
    let [state, latest] = ["", 0];
    for (const file of files) {
      const stats = statTranscript(file, onUnreadable);
      if (!stats) continue;
      if (statted.push([file, stats]) % 64 === 0) yield;
      state += `${stats.ino} ${stats.size} ${Math.round(stats.mtimeMs * 1000)} ${Math.round(stats.ctimeMs)}\n`;
      latest = Math.max(latest, stats.mtimeMs);
    }
    result.files += files.length;
    result.activity.set(directory, latest);
    yield;

    const digest = hash("sha1", state, "base64");
    if (digest === cursors.getDirectoryDigest(directory)) continue;
    result.changed.push({ directory, digest, paths: statted.map(([{ path }]) => path) });
    for (const [file, stats] of statted) {
      const found = toPendingFile({ ...file, skipsDetail: canSkipDetail(file, stats.mtimeMs) }, stats, cursors);
      if (found.unreadBytes >= 0) result.backlog.push(found);
    }
  }
  return result;
}

/** The files that exist, each with its unread size. */
export const statTranscripts = (
  files: TranscriptFile[],
  cursors: CursorTable,
  onUnreadable: OnUnreadable,
): PendingFile[] =>
  files.flatMap((file) => {
    const stats = statTranscript(file, onUnreadable);
    return stats ? toPendingFile(file, stats, cursors) : [];
  });

function statTranscript(file: TranscriptFile, onUnreadable: OnUnreadable): Stats | null {
  const { path } = file;
  try {
    if (getTranscriptSource(file).kind === "sqlite") return statDatabase(path);
    const stats = statSync(path, { throwIfNoEntry: false });
    // While Codex compresses or restores a file both forms exist, and the uncompressed one is authoritative.
    return !stats?.isFile() || (isCompressed(path) && existsSync(path.slice(0, -4))) ? null : stats;
  } catch (error) {
    onUnreadable(path, error);
    return null;
  }
}

function toPendingFile(
  { agent, sourceIndex, root, path, skipsDetail }: TranscriptFile,
  stats: Stats,
  cursors: CursorTable,
): PendingFile {
  return {
    agent,
    sourceIndex,
    root,
    path,
    skipsDetail,
    unreadBytes: countUnreadBytes(cursors.getFileStamp(path), stats, skipsDetail),
    modifiedAt: stats.mtimeMs,
  };
}
