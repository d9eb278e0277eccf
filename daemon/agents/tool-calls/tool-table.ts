import type { JsonObject } from "../../base/json.ts";
import { asString } from "../../base/json.ts";
import type { CallEffect, CallKind } from "../../model/events.ts";
import { createToolCallEffect, listPatchedFiles, resolvePaths } from "./effects.ts";
import { classifyShellCommand } from "./shell/classify.ts";

/** An agent's tools, by what they do. */
export type ToolTable = Partial<Record<Exclude<CallKind, "run" | "other"> | "shell" | "patch", string[]>>;

const RANGE_KEYS = ["offset", "limit", "start_line", "end_line", "view_range"];

export function classifyToolCallByTable(
  table: ToolTable,
  name: string,
  input: JsonObject,
  cwd: string | null,
): CallEffect {
  const hasKind = (kind: keyof ToolTable) => table[kind]?.includes(name);
  const listPaths = () => resolvePaths([input.file_path ?? input.filePath ?? input.path ?? input.dir_path], cwd);
  if (hasKind("shell")) {
    const [directory = cwd] = resolvePaths([input.workdir ?? input.dir_path ?? input.directory], cwd);
    return classifyShellCommand(asString(input.command) ?? "", directory);
  }
  if (hasKind("read"))
    return createToolCallEffect("read", { reads: listPaths(), partial: RANGE_KEYS.some((key) => key in input) });
  if (hasKind("search")) return createToolCallEffect("search", { searches: listPaths() });
  if (hasKind("edit")) return createToolCallEffect("edit", { writes: listPaths() });
  if (hasKind("patch"))
    return createToolCallEffect("edit", {
      writes: listPatchedFiles(asString(input.patchText ?? input.input) ?? "", cwd),
    });
  return createToolCallEffect(hasKind("question") ? "question" : hasKind("agent") ? "agent" : "other");
}
