import { statSync } from "node:fs";
import { resolve } from "node:path";
import { DEFAULT_AGENT } from "../../proto/constants.ts";
import type { HookEvent } from "../../proto/hook.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import { LruCache } from "../base/lru-cache.ts";

import { getBilledPromptSize } from "../model/request.ts";
import type { ReadContext } from "../store/context.ts";

interface FileRead {
  /** The file's inode, size and change time. */
  fileVersion: string;
  /** When a full read succeeded; null while it has only been requested. */
  at: number | null;
  denied: boolean;
}

const MAX_SESSIONS = 200;
const MAX_FILES_PER_SESSION = 2000;

/** Tracks which files each agent has read in full. Its state is in memory only, so a missed event allows the read. */
export class RereadGuard {
  readonly #getContext: () => ReadContext;
  readonly #sessions = new LruCache<string, Map<string, FileRead>>(MAX_SESSIONS);

  constructor(getContext: () => ReadContext) {
    this.#getContext = getContext;
  }

  /** `readTranscript` reads the session's transcript to its end. */
  async denyReadIfRepeated(event: HookEvent, readTranscript: () => Promise<void>): Promise<boolean> {
    const { files, key, fileVersion } = this.#getFileTrackingState(event);
    if (!event.read?.whole || fileVersion === null) return false;
    const previousRead = files.get(key);
    if (previousRead?.fileVersion === fileVersion && previousRead.at !== null) {
      // A retry after a denial is always allowed.
      if (previousRead.denied) {
        previousRead.denied = false;
        return false;
      }
      await readTranscript();
      previousRead.denied = !this.#hasContextShrunkSince(event, previousRead.at);
      if (previousRead.denied) return true;
    }
    files.set(key, { fileVersion, at: null, denied: false });
    return false;
  }

  recordFileRead(event: HookEvent): void {
    const { files, key, fileVersion } = this.#getFileTrackingState(event);
    const changedMeanwhile = (files.get(key)?.fileVersion ?? fileVersion) !== fileVersion;
    if (changedMeanwhile) files.delete(key);
    else if (event.read?.whole && fileVersion !== null)
      files.set(key, { fileVersion, at: this.#getContext().now, denied: false });
  }

  clearSession(session: string): void {
    this.#sessions.delete(session);
  }

  #getFileTrackingState({ sessionId, agentId = "", cwd, read }: HookEvent) {
    const path = resolve(cwd, read?.path ?? ".");
    const files = this.#sessions.getOrInsertComputed(sessionId, () => new LruCache(MAX_FILES_PER_SESSION));
    return { files, key: `${agentId} ${path}`, fileVersion: readFileVersion(path) };
  }

  /** A compaction, a rewind or the clearing of old results: each shows as a prompt smaller than the one before. */
  #hasContextShrunkSince({ sessionId, agentId }: HookEvent, since: number): boolean {
    const { threads, history } = this.#getContext().store;
    const sessionThreads = threads.listWithDescendants(sessionId);
    const thread =
      agentId === undefined
        ? sessionThreads[0]
        : sessionThreads.find(({ id }) => getAgentAdapter(DEFAULT_AGENT).hooks?.matchesSubagent(id, agentId));
    if (!thread) return true;
    if (history.compactions.list(thread.number).some(({ at }) => at >= since)) return true;
    const mainChain = history.requests
      .list(thread.number)
      .filter(({ chain, context }) => chain === "main" && context > 0);
    return mainChain.some(
      (row, index) => row.at >= since && getBilledPromptSize(row) < getBilledPromptSize(mainChain[index - 1] ?? row),
    );
  }
}

/**
 * null unless it is a regular file with blocks on disk: files in /proc and /sys change without changing their stats.
 */
function readFileVersion(path: string): string | null {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile() && stats.blocks > 0n ? `${stats.ino} ${stats.size} ${stats.ctimeNs}` : null;
  } catch {
    return null;
  }
}
