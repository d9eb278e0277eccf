import { asIdentifier, asObject, type JsonObject } from "../../base/json.ts";

/**
 * - `prompt` begins a turn, and `command` begins one that may never call the model.
 * - `notice` resumes the agent for an earlier prompt's work, such as a background subagent's report.
 */
export type UserLine = "prompt" | "command" | "notice" | "interrupt" | "filler";

/** Most `user` lines were not typed by a user. `text` is the prefix of a line that has no tool result. */
export function classifyUserLine(line: JsonObject, text: string): UserLine {
  if (line.isMeta === true || line.isCompactSummary === true) return "filler";
  if (text.startsWith("[Request interrupted")) return "interrupt";
  if (line.promptSource === "system" || text.startsWith("<task-notification>")) return "notice";
  if (/^<(command-name|bash-input)>/.test(text)) return "command";
  if (/^<(local-command|bash-std)/.test(text)) return "filler";
  return "prompt";
}

/** The file name of the subagent whose report this line delivers, as a tool's result or as a notice. */
export function getReportingSubagentFileName(line: JsonObject, text: string): string | null {
  const result = asObject(line.toolUseResult);
  const id =
    result.status === "completed"
      ? asIdentifier(result.agentId)
      : /<task-id>(\w{1,64})<\/task-id>/.exec(text.slice(0, 128))?.[1];
  return id ? `/agent-${id}` : null;
}
