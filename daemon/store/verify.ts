import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { ReckonError } from "../../proto/error.ts";
import { createDamagedStoreError } from "./integrity.ts";

/** The worker's process id is taken, and the next worker will have another. */
export const RETRY_EXIT_CODE = 75;
/** Set for the worker, which must open a file that may be truncated. */
export const VERIFY_WORKER_VARIABLE = "RECKON_VERIFY_WORKER";

/** Decodes every record and returns their number. A damaged page can crash its reader, so a child process does it. */
export function verifyStore(storeDirectory: string): number {
  const worker = fileURLToPath(new URL("./verify-worker.cjs", import.meta.url));
  const env = { ...process.env, [VERIFY_WORKER_VARIABLE]: "1" };
  const { status, signal, stdout } = spawnSync(process.execPath, [worker, storeDirectory], { encoding: "utf8", env });
  if (signal) throw createDamagedStoreError(storeDirectory, `reading it ends in ${signal}`);
  if (status === RETRY_EXIT_CODE) return verifyStore(storeDirectory);
  if (status !== 0) throw new ReckonError("storage", stdout.trim());
  return Number(stdout);
}
