import { chmodSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { open, type RootDatabase } from "lmdb";
import { ReckonError } from "../../proto/error.ts";
import {
  assertDataFileIntact,
  assertDiskSpace,
  createDamagedStoreError,
  fsyncPath,
  getDataFileInode,
  getDataFilePath,
  mayBeTruncated,
  recordDataFileSize,
  toStorageError,
} from "./integrity.ts";
import type { Migration } from "./migrations/upgrade.ts";
import { getStoredFormat, removeLeakedText, upgradeFormat } from "./migrations/upgrade.ts";
import { claimProcessId } from "./process-claim.ts";
import type { Tables } from "./tables.ts";
import { openTables } from "./tables.ts";
import { VERIFY_WORKER_VARIABLE, verifyStore } from "./verify.ts";

/** Address space, not memory or disk. If the map has to grow, the old one stays resident. */
const MAP_BYTES = 2 ** 32;
/** Objects are written as plain maps, which is twice as fast as defining a record in each value. Both forms are read. */
const ENCODING = { useRecords: false };
const READER_CHECK_INTERVAL_MS = 100;

/** The LMDB environment in one directory: its file, snapshots and transactions. */
export class StoreEnvironment {
  readonly path: string;
  readonly tables: Tables;
  readonly #root: RootDatabase;
  readonly #inode: number | undefined;
  #readersCheckedAt = performance.now();

  constructor(path: string, migrations: Migration[]) {
    this.path = path;
    assertDataFileIntact(path);
    if (!process.env[VERIFY_WORKER_VARIABLE] && mayBeTruncated(path)) verifyStore(path);
    using cleanup = new DisposableStack();
    try {
      assertDiskSpace(path);
      if (!claimProcessId(path))
        throw new ReckonError(
          "storage",
          `${path} is open in another sandbox under this process id (${process.pid}); try again`,
        );
      const root = open({ path, noSubdir: false, maxDbs: 96, mapSize: MAP_BYTES, overlappingSync: false, ...ENCODING });
      cleanup.defer(() => void root.close());
      restrictPermissions(path);
      // One transaction creates all the tables of a new store, since each commit waits for the disk.
      const upgradeAndOpen = () => {
        upgradeFormat(root, path, migrations);
        return openTables(root);
      };
      const tables = root.transactionSync(() => (getStoredFormat(root) === 2 ? null : upgradeAndOpen()));
      if (!tables) removeLeakedText(root);
      this.tables = tables ?? root.transactionSync(upgradeAndOpen);
      this.#root = root;
    } catch (error) {
      throw toStorageError(error, path);
    }
    cleanup.move();
    recordDataFileSize(path);
    this.#inode = getDataFileInode(path);
  }

  /** Returns when the commit is on disk. */
  transact<Result>(work: () => Result): Result {
    this.#releaseStaleReaders();
    const bufferedTables = Object.values(this.tables.history);
    try {
      return this.#root.transactionSync(() => {
        const result = work();
        for (const table of bufferedTables) table.flush();
        return result;
      });
    } catch (error) {
      for (const table of bufferedTables) table.discard();
      throw toStorageError(error, this.path);
    }
  }

  /** A write to a data file that has been moved or deleted would be lost, so it must not be acknowledged. */
  assertNotReplaced(): void {
    if (getDataFileInode(this.path) === this.#inode) return;
    throw new ReckonError("storage", `${this.path} was moved or replaced while in use; restart the daemon`);
  }

  /** Makes other processes' commits visible. Without it, reads use one snapshot until the next event loop turn. */
  refreshSnapshot(): void {
    this.#root.resetReadTxn();
  }

  /** Writes one snapshot to a new directory, without blocking readers or writers. */
  async copyTo(directory: string): Promise<void> {
    mkdirSync(directory, { mode: 0o700 });
    await this.#root.backup(directory, true).catch((error) => {
      throw new Error(`The store could not be copied: ${error.message}`);
    });
    restrictPermissions(directory);
    fsyncPath(getDataFilePath(directory));
    recordDataFileSize(directory);
  }

  /** Decodes every record, to find damage that no query has reached. Returns the number of records. */
  verifyRecords(): number {
    try {
      let recordCount = 0;
      for (const name of [...this.#root.getKeys()])
        for (const _ of this.#root.openDB({ name: String(name) }).getRange()) recordCount++;
      return recordCount;
    } catch {
      throw createDamagedStoreError(this.path, "some of its records cannot be read");
    }
  }

  close(): Promise<void> {
    recordDataFileSize(this.path);
    return this.#root.close();
  }

  /** A killed process leaves its snapshot registered, and no page that was freed after it can be reused. */
  #releaseStaleReaders(): void {
    if (performance.now() - this.#readersCheckedAt < READER_CHECK_INTERVAL_MS) return;
    this.#readersCheckedAt = performance.now();
    this.#root.readerCheck();
  }
}

/** LMDB creates its files with the umask's permissions. */
function restrictPermissions(directory: string): void {
  for (const path of [getDataFilePath(directory), join(directory, "lock.mdb")])
    if ((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) chmodSync(path, 0o600);
}
