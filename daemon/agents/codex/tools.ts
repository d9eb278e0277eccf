import { asArray, asObject, asString, type JsonObject } from "../../base/json.ts";
import type { CallEffect } from "../../model/events.ts";
import { createToolCallEffect, listPatchedFiles, resolvePaths } from "../tool-calls/effects.ts";
import { classifyShellCommand } from "../tool-calls/shell/classify.ts";

const SHELL_TOOLS = new Set(["shell", "local_shell", "shell_command", "exec_command", "container.exec"]);

export const isShellTool = (name: string): boolean => SHELL_TOOLS.has(name);

export const toCommandStringOrArgv = (value: unknown): string | string[] =>
  asString(value) ?? asArray(value).filter((word) => typeof word === "string");

export function classifyToolCall(name: string, input: JsonObject, cwd: string | null): CallEffect {
  if (isShellTool(name)) {
    const [workdir = cwd] = resolvePaths([input.workdir ?? input.working_directory], cwd);
    return classifyShellCommand(toCommandStringOrArgv(input.cmd ?? input.command), workdir);
  }
  switch (name) {
    case "apply_patch":
      return createToolCallEffect("edit", { writes: listPatchedFiles(asString(input.input) ?? "", cwd) });
    case "read_file":
    case "view_image":
      return createToolCallEffect("read", { reads: resolvePaths([input.file_path ?? input.path], cwd) });
    case "list_dir":
    case "grep_files":
      return createToolCallEffect("search", { searches: resolvePaths([input.dir_path ?? input.path], cwd) });
    case "request_user_input":
    case "request_user_input_async":
      return createToolCallEffect("question");
    case "spawn_agent":
      return createToolCallEffect("agent");
    default:
      return createToolCallEffect("other");
  }
}

/** An output has no error flag, but starts with a status. A patch that fails verification starts with none. */
export function parseOutputStatus(outputPrefix: string, isPatch: boolean): { ok: boolean; exited: boolean } {
  const exit = /(?:Process exited with code|Exit code:|"exit_code":) ?(-?\d+)/.exec(outputPrefix);
  if (exit) return { ok: exit[1] === "0", exited: exit[1] !== "0" };
  const refused = /^(Script (failed|terminated)|aborted|failed|\w+ (failed|rejected)|exec command rejected)/;
  return { ok: isPatch ? /^(\{|Success)/.test(outputPrefix) : !refused.test(outputPrefix), exited: false };
}

/** Hosted searches are billed outside `usage`. Opening a page, or searching within one, is free. */
export const isBilledWebSearch = ({ type, status, action }: JsonObject): boolean =>
  type === "web_search_call" && status !== "failed" && (asObject(action).type ?? "search") === "search";
