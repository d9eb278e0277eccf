import { basename, dirname, join, resolve } from "node:path";
import { AGENT_NAMES } from "../../../proto/constants.ts";
import { resolveEnvPath } from "../../../proto/home.ts";
import type { AgentAdapter, SqliteSource } from "../adapter.ts";
import { createConfigFileLocator, createDefaultCacheBehavior } from "../defaults.ts";
import { createFlagLauncher } from "../flag-launcher.ts";
import { getConfigDirectory, opencodeCostControls } from "./cost-controls.ts";
import type { OpencodeState } from "./reader.ts";

const source: SqliteSource<OpencodeState> = {
  kind: "sqlite",
  allowedTables: ["session", "message", "part", "session_v2", "session_message"],
  getRoots(env) {
    const directory = join(resolveEnvPath(env.XDG_DATA_HOME || "~/.local/share", env), "opencode");
    return [...new Set([directory, dirname(resolve(directory, env.OPENCODE_DB || "opencode.db"))])];
  },
  rootIsAgentDirectory: true,
  matchesPath: (path, isDirectory) =>
    !isDirectory &&
    (/^opencode(-[^/]*)?\.db$/.test(path) || path === basename(process.env.OPENCODE_DB || "opencode.db")),
  isShared: true,
  createReader: async (savedState) => new (await import("./reader.ts")).OpencodeReader(savedState),
};

export const opencodeAdapter: AgentAdapter = {
  displayName: AGENT_NAMES.opencode,
  environmentVariables: ["XDG_DATA_HOME", "OPENCODE_DB", "XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR"],
  verbatimVariables: ["OPENCODE_DB"],
  sources: [source],
  cache: createDefaultCacheBehavior(AGENT_NAMES.opencode),
  launcher: createFlagLauncher({
    executable: "opencode",
    createSessionId: () => `ses_${crypto.randomUUID().replaceAll("-", "")}`,
    // The shared service would go on after its client is stopped. A given title saves the request that writes one.
    buildSessionArguments: (sessionId, resume) => [
      ...["run", "--standalone", "--session", sessionId],
      ...(resume ? [] : ["--title", "reckon task"]),
    ],
    sessionFlags: ["--session", "-s", "--continue", "-c", "--fork"],
    profileFlags: ["--agent"],
    freshSessionFlags: [],
    workOnlyFlags: ["--format", "--file", "-f", "--title", "--thinking"],
  }),
  costControls: opencodeCostControls,
  config: createConfigFileLocator(getConfigDirectory, {
    userFiles: ["opencode.json", "opencode.jsonc", "AGENTS.md"],
    projectFiles: ["opencode.json", "opencode.jsonc"],
    instructionFiles: ["AGENTS.md"],
  }),
};
