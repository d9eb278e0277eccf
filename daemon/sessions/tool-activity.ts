import type { Measured } from "../../proto/task.ts";
import { toProjectRelativePath } from "../base/paths.ts";
import type { CallRow } from "../model/rows.ts";
import { didCallSucceed } from "../model/rows.ts";

type ToolActivity = Pick<
  Measured,
  | "toolCalls"
  | "shellCommands"
  | "filesChanged"
  | "looksBeforeFirstEdit"
  | "filesReadTwice"
  | "offBriefReads"
  | "questions"
>;

const MAX_OFF_BRIEF = 10;

/** `calls` must be in time order. */
export function summarizeToolActivity(calls: CallRow[], cwd: string, brief: string[] | null): ToolActivity {
  const firstEdit = calls.findIndex((call) => call.kind === "edit" && didCallSucceed(call) === true);
  const beforeEdit = firstEdit < 0 ? calls : calls.slice(0, firstEdit);

  const reads = new Map<string, number>();
  for (const path of listFilesRead(calls, cwd)) reads.set(path, (reads.get(path) ?? 0) + 1);
  const listOffBriefReads = (briefPaths: string[]) =>
    [...new Set(listFilesRead(beforeEdit, cwd))].filter(
      (path) => !briefPaths.some((briefPath) => coversPath(briefPath, path)),
    );

  return {
    toolCalls: calls.length,
    shellCommands: calls.filter((call) => call.shell).length,
    filesChanged: [...new Set(calls.flatMap((call) => (didCallSucceed(call) ? call.writes : [])))].map((path) =>
      toProjectRelativePath(cwd, path),
    ),
    looksBeforeFirstEdit: beforeEdit.filter((call) => call.inspects).length,
    filesReadTwice: [...reads].filter(([, count]) => count >= 2).map(([path]) => path),
    offBriefReads: brief && listOffBriefReads(brief).slice(0, MAX_OFF_BRIEF),
    questions: calls.filter((call) => call.kind === "question").length,
  };
}

/** Failed reads are excluded. */
export const listFilesRead = (calls: CallRow[], cwd: string): string[] =>
  calls.flatMap((call) =>
    didCallSucceed(call) === false ? [] : call.reads.map((path) => toProjectRelativePath(cwd, path)),
  );

/** A directory in a brief covers every path in it. */
const coversPath = (briefPath: string, path: string) =>
  path === briefPath || path.startsWith(`${briefPath}/`) || (briefPath === "." && !path.startsWith("/"));
