import { copyFileSync, mkdirSync, mkdtempSync } from "node:fs";
import { basename, join } from "node:path";
import type { RootDatabase } from "lmdb";
import { ReckonError } from "../../../proto/error.ts";
import { eraseFreePages } from "../erase-free-pages.ts";
import { fsyncPath, getDataFilePath } from "../integrity.ts";
import { MetadataTable } from "../tables/metadata.ts";
import { scrubFormat2 } from "./format-2-scrub.ts";
import { migrateToFormat3 } from "./format-3.ts";

export type Migration = (root: RootDatabase) => void;

const OLDEST_FORMAT = 2;

/** The first migrates OLDEST_FORMAT to the next format, and so on. */
export const MIGRATIONS: Migration[] = [migrateToFormat3];

/** Migrates a store to the current format. It runs inside a transaction, so the migration is atomic. */
export function upgradeFormat(root: RootDatabase, storeDirectory: string, migrations: Migration[]): void {
  const metadata = new MetadataTable(root);
  const [storedFormat, currentFormat] = [metadata.get("format"), OLDEST_FORMAT + migrations.length];
  if (storedFormat === currentFormat) return;
  if (storedFormat !== undefined) {
    if (!(storedFormat >= OLDEST_FORMAT && storedFormat < currentFormat)) {
      const message = `${storeDirectory} has store format ${storedFormat}, and this reckon reads format ${currentFormat}. Upgrade reckon.`;
      throw new ReckonError("storage", message);
    }
    backUpDataFile(storeDirectory, storedFormat);
    for (const migrate of migrations.slice(storedFormat - OLDEST_FORMAT)) migrate(root);
  }
  metadata.put("format", currentFormat);
}

/** The write lock is held and nothing is written yet, so the file is consistent. */
function backUpDataFile(storeDirectory: string, format: number): void {
  const backups = join(storeDirectory, "../backups");
  mkdirSync(backups, { recursive: true, mode: 0o700 });
  const copy = join(mkdtempSync(join(backups, `format-${format}-`)), basename(storeDirectory));
  mkdirSync(copy, { mode: 0o700 });
  copyFileSync(getDataFilePath(storeDirectory), getDataFilePath(copy));
  fsyncPath(getDataFilePath(copy));
}

export const getStoredFormat = (root: RootDatabase): number | undefined => new MetadataTable(root).get("format");

/** Runs before the migration, so that its backup is clean too. If it is interrupted, the next open repeats it. */
export function removeLeakedText(root: RootDatabase): void {
  root.transactionSync(() => {
    // Another process may have migrated the store meanwhile.
    if (getStoredFormat(root) === 2) scrubFormat2(root);
  });
  eraseFreePages(root);
}
