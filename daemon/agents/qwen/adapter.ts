import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { AGENT_NAMES } from "../../../proto/constants.ts";
import type { AgentAdapter, JsonlSource } from "../adapter.ts";
import { createCompactionCostControls } from "../config/threshold-controls.ts";
import { createConfigFileLocator, createDefaultCacheBehavior, listEntryPaths } from "../defaults.ts";
import { createFlagLauncher } from "../flag-launcher.ts";
import { getChatsDirectory, getQwenHome, getRuntimeDirectory } from "./directories.ts";
import type { QwenState } from "./parser.ts";
import type { RecentKeys } from "./request-key.ts";

const DEFAULT_THRESHOLD_SHARE = 0.85;

const transcripts: JsonlSource<QwenState> = {
  getRoots: (env) => [join(getRuntimeDirectory(env), "projects")],
  matchesPath: (path, isDirectory) =>
    (isDirectory ? /^[^/]+(\/(chats|subagents)(\/.*)?)?$/ : /\/(chats|subagents)\/.*\.(jsonl|telemetry\.json)$/).test(
      path,
    ),
  findSessionFiles: (root, sessionId) =>
    listEntryPaths(root)
      .flatMap((project) =>
        ["jsonl", "telemetry.json"].map((suffix) => join(project, "chats", `${sessionId}.${suffix}`)),
      )
      .filter((path) => existsSync(path)),
  listRelatedDirectories: ({ path }) => [
    { directory: dirname(path), recursive: false },
    { directory: join(path, "../../subagents", basename(path, ".jsonl")), recursive: true },
  ],
  listNewSessionDirectories: (root, cwd) => [getChatsDirectory(root, cwd)],
  createParser: async (_file, savedState) => new (await import("./parser.ts")).QwenParser(savedState),
};

const usageLogs: JsonlSource<RecentKeys> = {
  getRoots: (env) => [join(getRuntimeDirectory(env), "usage")],
  matchesPath: (path, isDirectory) => !isDirectory && /^token-usage-[^/]*\.jsonl$/.test(path),
  isShared: true,
  createParser: async (_file, savedState) => new (await import("./usage-log.ts")).UsageLogParser(savedState),
};

const runTotals: JsonlSource<null> = {
  getRoots: (env) => [getQwenHome(env)],
  rootIsAgentDirectory: true,
  matchesPath: (path) => path === "usage_record.jsonl",
  isShared: true,
  createParser: async ({ root }) =>
    new (await import("./run-totals.ts")).RunTotalsParser(getRuntimeDirectory({ ...process.env, QWEN_HOME: root })),
};

export const qwenAdapter: AgentAdapter = {
  displayName: AGENT_NAMES.qwen,
  environmentVariables: ["QWEN_HOME", "QWEN_RUNTIME_DIR"],
  sources: [transcripts, usageLogs, runTotals],
  cache: createDefaultCacheBehavior(AGENT_NAMES.qwen),
  launcher: createFlagLauncher({
    executable: "qwen",
    buildSessionArguments: (sessionId, resume) => [resume ? "--resume" : "--session-id", sessionId],
    sessionFlags: ["--resume", "-r", "--continue", "-c", "--session-id", "--fork-session"],
    profileFlags: ["--system-prompt", "--append-system-prompt", "--output-style"],
    freshSessionFlags: ["--worktree"],
    workOnlyFlags: ["--output-format", "-o", "--json-schema", "--json-file"],
  }),
  costControls: createCompactionCostControls({
    ...{ key: "context.autoCompactTokenLimit", unit: 1, defaultThreshold: Infinity },
    ...{ getDirectory: getQwenHome, projectDirectory: ".qwen", systemFile: "/etc/qwen-code/settings.json" },
    getMaxThreshold: (window) => Math.round(window * DEFAULT_THRESHOLD_SHARE),
  }),
  config: createConfigFileLocator(getQwenHome, {
    userFiles: ["settings.json", "QWEN.md"],
    projectFiles: [".qwen/settings.json"],
    instructionFiles: ["QWEN.md", "AGENTS.md"],
  }),
};
