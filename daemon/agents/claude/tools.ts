import { asString, type JsonObject } from "../../base/json.ts";
import type { CallEffect } from "../../model/events.ts";
import { createToolCallEffect, resolvePaths } from "../tool-calls/effects.ts";
import { classifyShellCommand } from "../tool-calls/shell/classify.ts";

export function classifyToolCall(name: string, input: JsonObject, cwd: string | null): CallEffect {
  switch (name) {
    case "Read":
    case "NotebookRead":
      return createToolCallEffect("read", {
        reads: resolvePaths([input.file_path ?? input.notebook_path], cwd),
        partial: (input.offset ?? input.limit ?? input.pages) !== undefined,
      });
    case "Grep":
    case "Glob":
    case "LS":
      return createToolCallEffect("search", { searches: resolvePaths([input.path], cwd) });
    case "Edit":
    case "MultiEdit":
    case "Write":
    case "NotebookEdit":
      return createToolCallEffect("edit", { writes: resolvePaths([input.file_path ?? input.notebook_path], cwd) });
    case "Bash":
      return classifyShellCommand(asString(input.command) ?? "", cwd);
    case "AskUserQuestion":
      return createToolCallEffect("question");
    case "Agent":
    case "Task":
    case "Workflow":
      return createToolCallEffect("agent");
    default:
      return createToolCallEffect("other");
  }
}
