import type { Agent } from "../../proto/fields.ts";
import type { AgentAdapter } from "./adapter.ts";
import { claudeAdapter } from "./claude/adapter.ts";
import { codexAdapter } from "./codex/adapter.ts";
import { copilotAdapter } from "./copilot/adapter.ts";
import { geminiAdapter } from "./gemini/adapter.ts";
import { opencodeAdapter } from "./opencode/adapter.ts";
import { piAdapter } from "./pi/adapter.ts";
import { qwenAdapter } from "./qwen/adapter.ts";

const ADAPTERS: Record<Agent, AgentAdapter> = {
  claude: claudeAdapter,
  codex: codexAdapter,
  gemini: geminiAdapter,
  opencode: opencodeAdapter,
  pi: piAdapter,
  copilot: copilotAdapter,
  qwen: qwenAdapter,
};

export const getAgentAdapter = (agent: Agent): AgentAdapter => ADAPTERS[agent];
