import { ReckonError } from "../../proto/error.ts";
import type { TaskRecord } from "../model/task-record.ts";
import type { ReadContext } from "../store/context.ts";

export function requireTask({ store }: ReadContext, id: string, field = "id"): TaskRecord {
  const taskNumber = /^t(\d{1,15})-/.exec(id)?.[1];
  const task = taskNumber === undefined ? undefined : store.tasks.get(Number(taskNumber));
  if (task?.id === id) return task;
  throw new ReckonError("not_found", `${field}: no task has exactly this id; "reckon tasks" lists them`);
}
