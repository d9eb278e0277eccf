import { join } from "node:path";
import type { Env } from "../../../proto/home.ts";
import { resolveEnvPath } from "../../../proto/home.ts";
import { nestedJsonFormat } from "../config/nested-json.ts";
import { readConfigFile } from "../config/read.ts";
import { resolveDirectoryOverride } from "../defaults.ts";

export const getQwenHome = (env: Env): string => resolveEnvPath(env.QWEN_HOME || "~/.qwen", env);

/** Where `projects/` and `usage/` are. */
export function getRuntimeDirectory(env: Env): string {
  const settings = readConfigFile(join(getQwenHome(env), "settings.json"), nestedJsonFormat);
  return resolveDirectoryOverride(env, env.QWEN_RUNTIME_DIR, settings["advanced.runtimeOutputDir"]) ?? getQwenHome(env);
}

export const getChatsDirectory = (projectsDirectory: string, cwd: string): string =>
  join(projectsDirectory, cwd.replace(/[^a-zA-Z0-9]/g, "-"), "chats");
