import type { Stats } from "node:fs";

/** An offset in a file, with all that is needed to parse on from there. */
export interface ReadPosition {
  offset: number;
  damagedLineCount: number;
  /** For each damaged line that may have held a request, the time of the line before it. */
  usageGaps: number[];
  /** How its format differs from those that the parser knows. */
  formatWarning?: string;
  /** The file's threads, each with its turn in progress. */
  threads: [threadId: string, turnId: string | null][];
  /** Some record with a timestamp has been read. */
  hasRecords: boolean;
  /** The parser's own state, which only that parser interprets. */
  parserState: unknown;
}

/** How far a file has been read, and how to tell that it is still the same file. */
export interface Cursor extends ReadPosition {
  /** Incremented by each commit, so that only one of two readers of the same bytes commits. */
  revision: number;
  inode: number;
  size: number;
  modifiedAt: number;
  /** It was read to its end at that size and modification time. */
  reachedEnd: boolean;
  fingerprint: string;
  /** Its tool calls have not all been read. A second pass adds them. */
  lacksDetail?: boolean;
  /** How far the second pass has come. It is removed when that pass reaches `offset`. */
  detailPosition?: ReadPosition;
}

/** Enough of a cursor to detect new bytes. The size is -1 until the file has been read to its end. */
export type FileStamp = [
  inode: number,
  size: number,
  modifiedAt: number,
  offset: number,
  hasRecords: boolean,
  lacksDetail?: boolean,
];

export const toFileStamp = ({
  inode,
  size,
  modifiedAt,
  offset,
  reachedEnd,
  hasRecords,
  lacksDetail = false,
}: Cursor): FileStamp => [inode, reachedEnd ? size : -1, modifiedAt, offset, hasRecords, lacksDetail];

/** About how many bytes are still to be read; -1 if the file has not changed. */
export function countUnreadBytes(stamp: FileStamp | undefined, file: Stats, skipsDetail = false): number {
  if (!stamp || (stamp[5] && !skipsDetail)) return file.size;
  return stamp[0] === file.ino && stamp[1] === file.size && stamp[2] === file.mtimeMs
    ? -1
    : Math.max(0, file.size - stamp[3]);
}
