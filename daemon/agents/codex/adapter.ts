import { join } from "node:path";
import { AGENT_NAMES } from "../../../proto/constants.ts";
import { MINUTE } from "../../../proto/duration.ts";
import type { AgentAdapter } from "../adapter.ts";
import { codexCostControls } from "./cost-controls.ts";
import { codexLauncher } from "./launcher.ts";
import { codexSource, getCodexHomes } from "./source.ts";

const USER_CONFIG_FILES = ["config.toml", "AGENTS.md", "AGENTS.override.md", "hooks.json", "hooks"];
const PROJECT_CONFIG_FILES = [
  "AGENTS.md",
  "AGENTS.override.md",
  ".codex/config.toml",
  ".codex/hooks.json",
  ".codex/hooks",
];

export const codexAdapter: AgentAdapter = {
  displayName: AGENT_NAMES.codex,
  isAlwaysListed: true,
  environmentVariables: ["CODEX_HOME"],
  sources: [codexSource],
  cache: {
    defaultTtlMs: 5 * MINUTE,
    missToleranceTokens: 2048,
    hitProbabilities: { withinLifetime: 0.73, withinHour: 0.45, later: 0 },
    ttlCaveat:
      "Codex logs no cache lifetime, so the split of its rewrites assumes 30 minutes from gpt-5.6 on, and 5 minutes for earlier models; their sum is measured.",
  },
  launcher: codexLauncher,
  costControls: codexCostControls,
  config: {
    listFiles: (env, cwd) =>
      cwd === null
        ? getCodexHomes(env).flatMap((home) => USER_CONFIG_FILES.map((name) => join(home, name)))
        : PROJECT_CONFIG_FILES.map((name) => join(cwd, name)),
    instructionFiles: ["AGENTS.md"],
  },
};
