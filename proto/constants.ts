// Constants that the CLI needs, kept apart from the schemas so that it does not load TypeBox.

export const AGENTS = ["claude", "codex", "gemini", "opencode", "pi", "copilot", "qwen"] as const;

/** The agent of a route, a meter or a hook event that names none. */
export const DEFAULT_AGENT = AGENTS[0];

export const GROUPINGS = [
  "day",
  "week",
  "month",
  "session",
  "project",
  "branch",
  "pr",
  "model",
  "agent",
  "lane",
  "label",
] as const;

export const REPORTS = [
  "overview",
  "breakdown",
  "carry",
  "cache",
  "batching",
  "split",
  "join",
  "baselines",
  "regimes",
] as const;
export type ReportName = (typeof REPORTS)[number];
/** The other reports need requests only. */
export const TOOL_CALL_REPORTS: readonly ReportName[] = ["overview", "breakdown", "carry", "batching"];

export const DEFAULT_PORT = 7465;

/** As their makers spell them. */
export const AGENT_NAMES = {
  claude: "Claude Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  opencode: "OpenCode",
  pi: "Pi",
  copilot: "Copilot CLI",
  qwen: "Qwen Code",
} satisfies Record<(typeof AGENTS)[number], string>;
