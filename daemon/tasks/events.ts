import type { ReckonEvent } from "../../proto/event.ts";
import { formatInteger } from "../../proto/format.ts";
import { toIsoString } from "../base/clock.ts";
import type { TaskRecord } from "../model/task-record.ts";
import type { WriteContext } from "../store/context.ts";

export function appendEvent(
  { store, now }: WriteContext,
  type: ReckonEvent["type"],
  message: string,
  task: TaskRecord | undefined,
  sessionId = task?.session ?? null,
): void {
  const { cost = null, usd = null } = task?.measured ?? {};
  store.events.add({ type, at: toIsoString(now), message, taskId: task?.id ?? null, sessionId, cost, usd });
}

/** Saves a task, and appends an event for each change of state, cost or advice. */
export function saveTaskAndAppendEvents(context: WriteContext, task: TaskRecord): void {
  const before = context.store.tasks.get(task.number);
  context.store.tasks.put(task);
  if (task.state !== before?.state)
    appendEvent(context, `task.${task.state}`, `task ${task.id} is ${task.state}`, task);
  else if (task.measured && task.measured.cost !== before.measured?.cost) {
    appendEvent(context, "task.cost", `task ${task.id} has cost ${formatInteger(task.measured.cost)}`, task);
  }
  for (const { kind, message } of task.advice) {
    if (!before?.advice.some((old) => old.kind === kind)) appendEvent(context, `advice.${kind}`, message, task);
  }
}
