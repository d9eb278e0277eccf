import { join } from "node:path";
import { AGENT_NAMES } from "../../../proto/constants.ts";
import type { AgentAdapter, JsonlSource } from "../adapter.ts";
import { jsonFormat } from "../config/json.ts";
import { readConfigFile } from "../config/read.ts";
import {
  createConfigFileLocator,
  createDefaultCacheBehavior,
  listEntryPaths,
  resolveDirectoryOverride,
} from "../defaults.ts";
import { createFlagLauncher } from "../flag-launcher.ts";
import { piCostControls } from "./cost-controls.ts";
import { getPiDirectory } from "./directory.ts";
import type { PiState } from "./parser.ts";

const source: JsonlSource<PiState> = {
  getRoots(env) {
    const { sessionDir } = readConfigFile(join(getPiDirectory(env), "settings.json"), jsonFormat);
    const sessions = join(getPiDirectory(env), "sessions");
    return [
      ...new Set([sessions, resolveDirectoryOverride(env, env.PI_CODING_AGENT_SESSION_DIR, sessionDir) ?? sessions]),
    ];
  },
  matchesPath: (path, isDirectory) => isDirectory || path.endsWith(".jsonl"),
  findSessionFiles: (root, sessionId) =>
    listEntryPaths(root)
      .flatMap((path) => (path.endsWith(".jsonl") ? path : listEntryPaths(path)))
      .filter((path) => path.endsWith(`_${sessionId}.jsonl`)),
  listNewSessionDirectories: (root, cwd) => [root, join(root, `--${cwd.slice(1).replace(/[/\\:]/g, "-")}--`)],
  createParser: async ({ path }, savedState) => new (await import("./parser.ts")).PiParser(path, savedState),
};

export const piAdapter: AgentAdapter = {
  displayName: AGENT_NAMES.pi,
  environmentVariables: ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"],
  sources: [source],
  cache: createDefaultCacheBehavior(AGENT_NAMES.pi),
  launcher: createFlagLauncher({
    executable: "pi",
    buildSessionArguments: (sessionId, resume) => ["--print", resume ? "--session" : "--session-id", sessionId],
    sessionFlags: ["--session", "--session-id", "--resume", "-r", "--continue", "-c", "--fork", "--session-dir"],
    profileFlags: ["--system-prompt", "--append-system-prompt", "--provider"],
    freshSessionFlags: ["--no-session"],
    workOnlyFlags: ["--mode", "--name", "-n"],
  }),
  costControls: piCostControls,
  config: createConfigFileLocator(getPiDirectory, {
    userFiles: ["settings.json", "AGENTS.md", "SYSTEM.md"],
    projectFiles: [".pi/settings.json"],
    instructionFiles: ["AGENTS.md", "CLAUDE.md"],
  }),
};
