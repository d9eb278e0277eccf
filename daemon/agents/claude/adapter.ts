import { join } from "node:path";
import { AGENT_NAMES } from "../../../proto/constants.ts";
import { DAY, MINUTE } from "../../../proto/duration.ts";
import type { AgentAdapter } from "../adapter.ts";
import { claudeCostControls } from "./cost-controls.ts";
import { claudeLauncher } from "./launcher.ts";
import { claudeSource, getConfigDirectories } from "./source.ts";

const USER_CONFIG_FILES = ["settings.json", "CLAUDE.md", "hooks", "rules"];
const PROJECT_CONFIG_FILES = [
  ...["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".mcp.json"],
  ...["CLAUDE.md", "settings.json", "settings.local.json", "hooks", "rules"].map((name) => `.claude/${name}`),
];

export const claudeAdapter: AgentAdapter = {
  displayName: AGENT_NAMES.claude,
  isAlwaysListed: true,
  environmentVariables: ["CLAUDE_CONFIG_DIR"],
  sources: [claudeSource],
  retentionMs: 30 * DAY,
  cache: {
    defaultTtlMs: 5 * MINUTE,
    missToleranceTokens: 256,
    hitProbabilities: { withinLifetime: 0.9, withinHour: 0, later: 0 },
    ttlCaveat: null,
  },
  launcher: claudeLauncher,
  costControls: claudeCostControls,
  config: {
    listFiles: (env, cwd) =>
      cwd === null
        ? getConfigDirectories(env).flatMap((directory) => USER_CONFIG_FILES.map((name) => join(directory, name)))
        : PROJECT_CONFIG_FILES.map((name) => join(cwd, name)),
    instructionFiles: ["CLAUDE.md", "AGENTS.md"],
  },
  hooks: {
    writeDelayMs: 300,
    buildBlock: (reason) => ({ decision: "block", reason }),
    buildDenial: (hookEventName, permissionDecisionReason) => ({
      hookSpecificOutput: { hookEventName, permissionDecision: "deny", permissionDecisionReason },
    }),
    buildAdditionalContext: (hookEventName, additionalContext) => ({
      hookSpecificOutput: { hookEventName, additionalContext },
    }),
    matchesSubagent: (threadId, subagentId) => threadId.endsWith(`/agent-${subagentId}`),
    isUserPrompt: (prompt) => !/^\s*(\/[\w:-]+(\s|$)|<task-notification>)/.test(prompt),
  },
};
