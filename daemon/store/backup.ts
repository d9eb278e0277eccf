import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { ReckonError } from "../../proto/error.ts";
import { type Env, getHomePaths, resolveEnvPath } from "../../proto/home.ts";
import { writeFileAtomically } from "../base/atomic-write.ts";
import { toIsoString } from "../base/clock.ts";
import { openStore } from "./store.ts";
import { verifyStore } from "./verify.ts";

/** Copies a consistent snapshot of the store and the settings. The directory appears atomically. */
export async function createBackup(env: Env, to?: string): Promise<string> {
  const home = getHomePaths(env);
  if (!existsSync(home.store)) throw new Error(`There is no store in ${home.directory} to back up.`);
  // A copy of a damaged store must not be mistaken for a backup.
  verifyStore(home.store);
  const directory = to ? resolveEnvPath(to, env) : join(home.backups, toIsoString(Date.now()).replaceAll(":", ""));
  if (existsSync(directory)) throw new ReckonError("invalid", `${directory}: exists already; name a new directory`);
  if (directory.startsWith(`${home.store}/`))
    throw new ReckonError("invalid", `${directory}: is inside the store itself`);
  const readSettingsAndTuneLog = () =>
    [home.settings, home.tuneLog].filter(existsSync).map((path) => ({ path, bytes: readFileSync(path) }));

  await using store = openStore(home.store);
  mkdirSync(dirname(directory), { recursive: true, mode: 0o700 });
  const partial = mkdtempSync(`${directory}.partial-`);
  try {
    const storeDirectory = join(partial, basename(home.store));
    let files: ReturnType<typeof readSettingsAndTuneLog>;
    // Retry if a tuning step changed the files during the copy.
    do {
      files = readSettingsAndTuneLog();
      rmSync(storeDirectory, { recursive: true, force: true });
      await store.environment.copyTo(storeDirectory);
    } while (!isDeepStrictEqual(files, readSettingsAndTuneLog()));
    for (const { path, bytes } of files) writeFileAtomically(join(partial, basename(path)), bytes);
    renameSync(partial, directory);
    return directory;
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
