import {
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { getSystemErrorName } from "node:util";
import { ReckonError } from "../../proto/error.ts";
import { writeFileAtomically } from "../base/atomic-write.ts";

const MAGIC = Buffer.from(Uint32Array.of(0xbeefc0de).buffer);
/** LMDB's own codes for a missing page, a wrong page, a wrong version, a foreign file and a broken tree. */
const DAMAGE_CODES = [-30797, -30796, -30794, -30793, -30779];
const { EROFS, EACCES, EPERM, ENOSPC, EDQUOT, EFBIG, EIO } = constants.errno;

export const getDataFilePath = (storeDirectory: string): string => join(storeDirectory, "data.mdb");
const getSizeFilePath = (storeDirectory: string) => join(storeDirectory, "size");
const getDataFileSize = (storeDirectory: string) =>
  statSync(getDataFilePath(storeDirectory), { throwIfNoEntry: false })?.size ?? 0;
export const getDataFileInode = (storeDirectory: string): number | undefined =>
  statSync(getDataFilePath(storeDirectory), { throwIfNoEntry: false })?.ino;
const getRecordedSize = (storeDirectory: string) =>
  (existsSync(getSizeFilePath(storeDirectory)) && Number(readFileSync(getSizeFilePath(storeDirectory)))) || 0;

export const createDamagedStoreError = (storeDirectory: string, cause: string): ReckonError =>
  new ReckonError(
    "storage",
    `The store in ${storeDirectory} is damaged: ${cause}. It has been left as it is. Stop the daemon and move that directory aside. ` +
      'Then copy the "store" folder of a backup into its place; without one, reckon reads the remaining transcripts ' +
      "afresh, and past tasks are lost.",
  );

/** LMDB treats an empty file as a new store, and crashes on a truncated or foreign one, so check before opening. */
export function assertDataFileIntact(storeDirectory: string): void {
  const [recordedSize, size] = [getRecordedSize(storeDirectory), getDataFileSize(storeDirectory)];
  if (size < recordedSize) {
    const restoreHint = 'if you put it there from a backup, delete the file "size" beside it';
    throw createDamagedStoreError(
      storeDirectory,
      `data.mdb has shrunk from ${recordedSize} bytes to ${size} (${restoreHint})`,
    );
  }
  if (size === 0) return;
  if (!readFileStart(getDataFilePath(storeDirectory), 64).includes(MAGIC))
    throw createDamagedStoreError(storeDirectory, "data.mdb does not begin as an LMDB file does");
}

/** Byte offsets from the magic number in each of LMDB's two meta pages. */
const META_OFFSETS = { pageSize: 24, lastPage: 120, end: 128 };

/** Whether the file ends before its last page. LMDB does not write unused pages at the end, so it may still be whole. */
export function mayBeTruncated(storeDirectory: string): boolean {
  const size = getDataFileSize(storeDirectory);
  if (size === 0 || size === getRecordedSize(storeDirectory)) return false;
  const head = readFileStart(getDataFilePath(storeDirectory), 2 ** 17);
  const metaOffset = head.indexOf(MAGIC);
  if (head.length < metaOffset + META_OFFSETS.end) return true;
  const pageSize = head.readUInt32LE(metaOffset + META_OFFSETS.pageSize);
  if (head.length < pageSize + metaOffset + META_OFFSETS.end) return true;
  const lastPages = [metaOffset, pageSize + metaOffset].map((offset) =>
    head.readUInt32LE(offset + META_OFFSETS.lastPage),
  );
  return getDataFileSize(storeDirectory) < (Math.max(...lastPages) + 1) * pageSize;
}

function readFileStart(path: string, byteCount: number): Buffer {
  const [fd, buffer] = [openSync(path, "r"), Buffer.alloc(byteCount)];
  const bytesRead = readSync(fd, buffer);
  closeSync(fd);
  return buffer.subarray(0, bytesRead);
}

/** LMDB maps a new lock file before it has any blocks, which on a full disk is a crash and not an error. */
export function assertDiskSpace(storeDirectory: string): void {
  if (existsSync(join(storeDirectory, "lock.mdb"))) return;
  const probe = join(storeDirectory, `room-${process.pid}`);
  try {
    writeFileSync(probe, Buffer.alloc(64 << 10));
  } finally {
    rmSync(probe, { force: true });
  }
}

/** An LMDB file never shrinks, so any size that it has had on disk is a lower bound. */
export function recordDataFileSize(storeDirectory: string): void {
  try {
    const size = getDataFileSize(storeDirectory);
    if (size <= getRecordedSize(storeDirectory)) return;
    fsyncPath(getDataFilePath(storeDirectory));
    writeFileAtomically(getSizeFilePath(storeDirectory), String(size));
  } catch {
    // If the disk is full, the previous bound is still valid.
  }
}

export function fsyncPath(path: string): void {
  const fd = openSync(path, "r");
  fsyncSync(fd);
  closeSync(fd);
}

/** Converts a disk or LMDB failure to a ReckonError. Any other error is returned unchanged. */
export function toStorageError(error: unknown, storeDirectory: string): unknown {
  if (!(error instanceof Error && "code" in error)) return error;
  const code = "errno" in error ? -Number(error.errno) : Number(error.code);
  if (DAMAGE_CODES.includes(code)) return createDamagedStoreError(storeDirectory, error.message);
  if ([EROFS, EACCES, EPERM].includes(code)) {
    const remedy = "in an agent's sandbox, make RECKON_HOME writable, or run reckon outside it";
    return new ReckonError("storage", `${storeDirectory} cannot be written (${getSystemErrorName(-code)}); ${remedy}`);
  }
  // LMDB reports a write that was cut short as EIO.
  if (![ENOSPC, EDQUOT, EFBIG, EIO].includes(code)) return error;
  const cause = `the disk that holds ${storeDirectory} is full or failing (${getSystemErrorName(-code)})`;
  return new ReckonError("storage", `${cause}; nothing stored is lost: free some space, and try again`, {
    cause: error,
  });
}
