import { dirname, join } from "node:path";
import { DAY } from "../../../proto/duration.ts";
import type { Env } from "../../../proto/home.ts";
import { resolveEnvPaths } from "../../../proto/home.ts";
import type { PathFilter } from "../../base/directory-walk.ts";
import { walkDirectory } from "../../base/directory-walk.ts";
import { asObject } from "../../base/json.ts";
import type { JsonlSource } from "../adapter.ts";
import { joinTextBlocks, readJsonlPrompts } from "../sources/prompts.ts";
import type { CodexState } from "./parser.ts";
import { parseThreadId } from "./transcript-path.ts";

const MAX_DAYS = 31;

/** Directories are named by the agent's local date, which is at most a day from the date in UTC. */
function listDayDirectories(root: string, since: number, now: number): string[] {
  const days = Math.min(Math.ceil(Math.max(0, now - since) / DAY), MAX_DAYS) + 3;
  const formatDatePath = (at: number) => new Date(at).toISOString().slice(0, 10).replaceAll("-", "/");
  return Array.from({ length: days }, (_, daysBack) => join(root, formatDatePath(now + DAY - daysBack * DAY)));
}

export const getCodexHomes = (env: Env): string[] => resolveEnvPaths(env.CODEX_HOME || "~/.codex", env);

const isDirectoryOrTranscript: PathFilter = (path, isDirectory) =>
  isDirectory || path.endsWith(".jsonl") || path.endsWith(".jsonl.zst");

export const codexSource: JsonlSource<CodexState> = {
  getRoots: (env) => getCodexHomes(env).flatMap((home) => [join(home, "sessions"), join(home, "archived_sessions")]),
  matchesPath: isDirectoryOrTranscript,
  findSessionFiles: (root, sessionId) =>
    [...walkDirectory(isDirectoryOrTranscript, root, true)]
      .flatMap(({ paths }) => paths)
      .filter((path) => path.includes(sessionId) && parseThreadId(path) === sessionId),
  listRelatedDirectories: ({ root, path }, since, now) =>
    [dirname(path), ...listDayDirectories(root, since, now)].map((directory) => ({ directory, recursive: false })),
  listNewSessionDirectories: (root, _cwd, now) => listDayDirectories(root, now, now),
  async createParser({ path }, savedState) {
    const { CodexParser } = await import("./parser.ts");
    return new CodexParser(path, savedState);
  },
  readPrompts: (path) =>
    readJsonlPrompts(path, /"user_message"|"UserMessage"/, ({ payload }) => {
      const { type, message, item } = asObject(payload);
      if (type === "user_message") return joinTextBlocks(message);
      return asObject(item).type === "UserMessage" ? joinTextBlocks(asObject(item).content) : "";
    }),
};
