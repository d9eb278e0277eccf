import { basename, dirname, join } from "node:path";
import { AGENT_NAMES } from "../../../proto/constants.ts";
import { DAY } from "../../../proto/duration.ts";
import type { Env } from "../../../proto/home.ts";
import { resolveEnvPath } from "../../../proto/home.ts";
import type { AgentAdapter, JsonlSource } from "../adapter.ts";
import { createCompactionCostControls } from "../config/threshold-controls.ts";
import { createConfigFileLocator, createDefaultCacheBehavior, listEntryPaths } from "../defaults.ts";
import { createFlagLauncher } from "../flag-launcher.ts";
import type { GeminiState } from "./parser.ts";
import { GEMINI_WINDOW, readProjectRoot } from "./project.ts";

const getGeminiDirectory = (env: Env) => join(resolveEnvPath(env.GEMINI_CLI_HOME || "~", env), ".gemini");

const source: JsonlSource<GeminiState> = {
  getRoots: (env) => [join(getGeminiDirectory(env), "tmp")],
  matchesPath: (path, isDirectory) =>
    (isDirectory ? /^[^/]+(\/chats(\/.*)?)?$/ : /^[^/]+\/chats\/.*\.jsonl?$/).test(path),
  isDocument: (path) => path.endsWith(".json"),
  findSessionFiles: (root, sessionId) =>
    listEntryPaths(root)
      .flatMap((project) => listEntryPaths(join(project, "chats")))
      .filter((path) => path.endsWith(`-${sessionId.slice(0, 8)}.jsonl`)),
  // A subagent's directory has the session's whole id, of which the file's name has only the start.
  listRelatedDirectories: ({ path }) =>
    listEntryPaths(dirname(path))
      .filter((entry) => basename(entry).startsWith(basename(path, ".jsonl").slice(-8)))
      .map((directory) => ({ directory, recursive: true })),
  listNewSessionDirectories: (root, cwd) =>
    listEntryPaths(root).flatMap((project) => (readProjectRoot(project) === cwd ? join(project, "chats") : [])),
  createParser: async (file, savedState) => new (await import("./parser.ts")).GeminiParser(file, savedState),
};

export const geminiAdapter: AgentAdapter = {
  displayName: AGENT_NAMES.gemini,
  environmentVariables: ["GEMINI_CLI_HOME"],
  sources: [source],
  retentionMs: 30 * DAY,
  cache: { ...createDefaultCacheBehavior(AGENT_NAMES.gemini), missToleranceTokens: 4096 },
  launcher: createFlagLauncher({
    executable: "gemini",
    buildSessionArguments: (sessionId, resume) => [resume ? "--resume" : "--session-id", sessionId],
    sessionFlags: ["--resume", "-r", "--session-id", "--session-file"],
    profileFlags: [],
    freshSessionFlags: ["--worktree", "-w"],
    workOnlyFlags: ["--output-format", "-o"],
  }),
  costControls: createCompactionCostControls({
    ...{ key: "model.compressionThreshold", unit: GEMINI_WINDOW, defaultThreshold: GEMINI_WINDOW / 2 },
    ...{ getDirectory: getGeminiDirectory, projectDirectory: ".gemini", systemFile: "/etc/gemini-cli/settings.json" },
    getMaxThreshold: (window) => window,
  }),
  config: createConfigFileLocator(getGeminiDirectory, {
    userFiles: ["settings.json", "GEMINI.md"],
    projectFiles: [".gemini/settings.json"],
    instructionFiles: ["GEMINI.md"],
  }),
};
