import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { AGENT_NAMES } from "../../../proto/constants.ts";
import type { Env } from "../../../proto/home.ts";
import { resolveEnvPath } from "../../../proto/home.ts";
import type { AgentAdapter, JsonlSource } from "../adapter.ts";
import { createConfigFileLocator, createDefaultCacheBehavior, listEntryPaths } from "../defaults.ts";
import { createFlagLauncher } from "../flag-launcher.ts";
import type { CopilotState } from "./parser.ts";

const getCopilotDirectory = (env: Env) => resolveEnvPath(env.COPILOT_HOME || "~/.copilot", env);

const source: JsonlSource<CopilotState> = {
  getRoots: (env) => [join(getCopilotDirectory(env), "session-state")],
  matchesPath: (path, isDirectory) => (isDirectory ? /^[^/]+$/ : /^[^/]+(\/events)?\.jsonl$/).test(path),
  findSessionFiles: (root, sessionId) => [join(root, sessionId, "events.jsonl")].filter((path) => existsSync(path)),
  listNewSessionDirectories: (root) => listEntryPaths(root),
  async createParser({ path }, savedState) {
    const { CopilotParser } = await import("./parser.ts");
    return new CopilotParser(basename(path.endsWith("/events.jsonl") ? dirname(path) : path, ".jsonl"), savedState);
  },
};

export const copilotAdapter: AgentAdapter = {
  displayName: AGENT_NAMES.copilot,
  environmentVariables: ["COPILOT_HOME"],
  sources: [source],
  cache: createDefaultCacheBehavior(AGENT_NAMES.copilot),
  launcher: createFlagLauncher({
    executable: "copilot",
    buildSessionArguments: (sessionId, resume) => ["--silent", resume ? "--resume" : "--session-id", sessionId],
    sessionFlags: ["--resume", "-r", "--continue", "--session-id", "--connect"],
    profileFlags: ["--agent"],
    freshSessionFlags: ["--worktree"],
    workOnlyFlags: ["--output-format", "--usage-output-file", "--name"],
  }),
  config: createConfigFileLocator(getCopilotDirectory, {
    userFiles: ["settings.json", "mcp-config.json", "copilot-instructions.md"],
    projectFiles: [],
    instructionFiles: ["AGENTS.md", ".github/copilot-instructions.md"],
  }),
};
