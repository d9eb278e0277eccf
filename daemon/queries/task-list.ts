import type { TaskPage, TaskQuery } from "../../proto/task.ts";
import { resolveProjectPath } from "../base/paths.ts";
import type { EstimationContext } from "../estimation/context.ts";
import type { TaskRecord } from "../model/task-record.ts";
import { isMeter, listTaskSessions } from "../model/task-record.ts";
import { resolveUnscopedTimeWindow } from "../regimes/window.ts";
import type { ReadContext } from "../store/context.ts";
import { MAX_KEY } from "../store/keys.ts";
import { buildTaskResponse } from "../tasks/view.ts";

export function listTasks(context: EstimationContext, query: TaskQuery): TaskPage {
  const { lane, label, state, outcome, meta, kind, session, limit = 50, cursor } = query;
  const { since, until } = resolveUnscopedTimeWindow(context, query);
  const found: TaskRecord[] = [];
  const cwd = query.cwd === undefined ? undefined : resolveProjectPath(query.cwd);
  for (const task of scanTasks(context, query, cursor === undefined ? MAX_KEY : Number(cursor))) {
    const matches =
      (lane ?? task.lane) === task.lane &&
      (label ?? task.label) === task.label &&
      (state ?? task.state) === task.state &&
      (outcome ?? task.outcome) === task.outcome &&
      (meta === undefined || Object.entries(task.meta ?? {}).some((entry) => entry.join("=") === meta)) &&
      (cwd ?? task.cwd) === task.cwd &&
      (kind === undefined || (kind === "meter") === isMeter(task)) &&
      (session === undefined || listTaskSessions(task, "work").includes(session));
    if (matches && task.routedAt >= since && task.routedAt < until && found.push(task) > limit) break;
  }
  const page = found.slice(0, limit);
  return {
    tasks: page.map((task) => buildTaskResponse(context, task)),
    next: found.length > limit ? String(page.at(-1)?.number) : null,
  };
}

/** Newest first, and from an index where there is one. */
function scanTasks(
  { store: { tasks } }: ReadContext,
  { state, label }: TaskQuery,
  before: number,
): Iterable<TaskRecord> {
  if (state === "routed" || state === "running")
    return tasks
      .listOpen()
      .filter(({ number }) => number < before)
      .reverse();
  return label === undefined ? tasks.listNewest(before) : tasks.listByLabel(label, before);
}
