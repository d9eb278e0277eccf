import { existsSync } from "node:fs";
import { createBackup, openLocalBackend, verifyStore } from "../../../../daemon/index.ts";
import { getHomePaths } from "../../../../proto/home.ts";

/** Reads the transcripts to their ends first, since the agents delete old ones. Returns the backup's directory. */
export async function importTranscriptsAndBackUp(directory: string | undefined): Promise<string> {
  const { store } = getHomePaths(process.env);
  if (existsSync(store)) {
    // Opening a damaged store can crash this process.
    verifyStore(store);
    await using backend = await openLocalBackend({ env: process.env });
    await backend.importTranscripts(() => {});
  }
  return createBackup(process.env, directory);
}
