import type { Env } from "../proto/home.ts";
import type { LocalBackend, LocalBackendOptions } from "./app/local-backend.ts";
import type { NoteSections } from "./notes/sections.ts";
import type { Daemon, DaemonOptions } from "./server/daemon.ts";

// The only module that client/ imports. Implementations load on first call, so a command loads only what it uses.

export { getAgentAdapter } from "./agents/registry.ts";
export { getTranscriptRoots, listRootsInUse } from "./agents/transcript-finder.ts";
export type { LocalBackend } from "./app/local-backend.ts";
export { limitHeapGrowth } from "./base/heap-growth.ts";
export { resolveRealPath } from "./base/paths.ts";
export { createSeededRandom } from "./base/statistics.ts";
export { claimProcessId } from "./store/process-claim.ts";

export async function openLocalBackend(options: LocalBackendOptions): Promise<LocalBackend> {
  return (await import("./app/local-backend.ts")).openLocalBackend(options);
}

export async function startDaemon(options: DaemonOptions): Promise<Daemon> {
  return (await import("./server/daemon.ts")).startDaemon(options);
}

/** Returns the backup's directory: `directory`, or by default a new one under `backups/`. */
export async function createBackup(env: Env, directory?: string): Promise<string> {
  return (await import("./store/backup.ts")).createBackup(env, directory);
}

/** Returns the number of records. Throws if any cannot be read. */
export async function verifyStore(storeDirectory: string): Promise<number> {
  return (await import("./store/verify.ts")).verifyStore(storeDirectory);
}

export async function readNoteSections(path: string): Promise<NoteSections> {
  return (await import("./notes/sections.ts")).readNoteSections(path);
}
