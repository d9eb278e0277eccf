import { join } from "node:path";
import { MINUTE } from "../../proto/duration.ts";
import type { Env } from "../../proto/home.ts";
import { resolveEnvPath } from "../../proto/home.ts";
import { listDirectoryEntries } from "../base/directory-walk.ts";
import type { AgentAdapter, CacheBehavior } from "./adapter.ts";

/** For an agent whose cache is that of whichever provider it is set to. */
export const createDefaultCacheBehavior = (displayName: string): CacheBehavior => ({
  defaultTtlMs: 5 * MINUTE,
  missToleranceTokens: 2048,
  hitProbabilities: { withinLifetime: 0.8, withinHour: 0.2, later: 0 },
  ttlCaveat: `${displayName} logs no cache lifetime, so the split of its rewrites assumes 5 minutes; their sum is measured.`,
});

/** `userFiles` are in the agent's directory. `projectFiles` and `instructionFiles` are in a project. */
export const createConfigFileLocator = (
  getDirectory: (env: Env) => string,
  { userFiles, projectFiles, instructionFiles }: Record<"userFiles" | "projectFiles" | "instructionFiles", string[]>,
): AgentAdapter["config"] => ({
  instructionFiles,
  listFiles: (env, cwd) =>
    cwd === null
      ? userFiles.map((name) => join(getDirectory(env), name))
      : [...projectFiles, ...instructionFiles].map((name) => join(cwd, name)),
});

/** The paths of a directory's entries. */
export const listEntryPaths = (directory: string): string[] =>
  listDirectoryEntries(directory).map(({ name }) => join(directory, name));

/** Where a variable, or else a setting, moves an agent's transcripts. A relative setting is inside each project. */
export function resolveDirectoryOverride(env: Env, variable: string | undefined, setting: unknown): string | null {
  const moved = variable || (typeof setting === "string" && /^[/~]/.test(setting) ? setting : null);
  return moved ? resolveEnvPath(moved, env) : null;
}
