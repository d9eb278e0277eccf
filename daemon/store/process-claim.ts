import { existsSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorCode } from "../../proto/error-code.ts";

/** Linux gives its initial PID namespace this fixed inode number. */
const INITIAL_NAMESPACE = "pid:[4026531836]";

const claimedPaths = new Set<string>();

/**
 * LMDB locks its reader table by process id, and two sandboxes can have the same ids. Returns false if a process in
 * another PID namespace has claimed this process's id for the store. A claim ends when its process exits.
 */
export function claimProcessId(storeDirectory: string): boolean {
  const path = join(storeDirectory, "processes", String(process.pid));
  if (process.platform !== "linux" || claimedPaths.has(path)) return true;
  try {
    const namespace = readlinkSync("/proc/self/ns/pid");
    if (namespace === INITIAL_NAMESPACE) return true;
    if (!tryCreateClaim(path, namespace)) return false;
  } catch {
    // There is no store yet, or no /proc, or the store is not writable, which opening it reports.
    return true;
  }
  if (claimedPaths.size === 0)
    process.once("exit", () => {
      for (const claimedPath of claimedPaths) rmSync(claimedPath, { force: true });
    });
  claimedPaths.add(path);
  return true;
}

function tryCreateClaim(path: string, namespace: string): boolean {
  if (!existsSync(dirname(path))) mkdirSync(dirname(path), { mode: 0o700 });
  try {
    symlinkSync(namespace, path);
    return true;
  } catch (error) {
    if (getErrorCode(error) !== "EEXIST") throw error;
    // A claim on this id in this namespace was left by a killed process.
    return readlinkSync(path) === namespace;
  }
}
