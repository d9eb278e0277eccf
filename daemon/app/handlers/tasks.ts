import type { TaskRecord } from "../../model/task-record.ts";
import { sumTasksWithLabel } from "../../queries/labels.ts";
import { listTasks } from "../../queries/task-list.ts";
import { listTaskRequests } from "../../queries/task-requests.ts";
import { cancelTask, finishTask } from "../../tasks/lifecycle/finish.ts";
import { handOffTask } from "../../tasks/lifecycle/handoff.ts";
import { renewLease } from "../../tasks/lifecycle/leases.ts";
import { startTask } from "../../tasks/lifecycle/start.ts";
import { buildTaskResponse } from "../../tasks/view.ts";
import type { Application } from "../application.ts";
import type { Handlers } from "./types.ts";
export function createTaskHandlers({ getContext, tasks }: Application) {
  const toTaskView = (task: TaskRecord) => buildTaskResponse(getContext(), task);
  return {
    route: (request, attemptId) => tasks.routeTask(request, attemptId || undefined),
    withdraw(_, attemptId) {
      tasks.withdrawAttempt(attemptId);
      return {};
    },
    meter: (request) => tasks.startMeter(request).then(toTaskView),
    tasks: (query) => listTasks(getContext(), query),
    task: (_, id) => tasks.remeasureAndGetTask(id).then(toTaskView),
    requests: (_, id) => tasks.remeasureAndGetTask(id).then((task) => listTaskRequests(getContext(), task)),
    async label(_, label) {
      for (const { id } of [...getContext().store.tasks.listByLabel(label)]) await tasks.remeasureAndGetTask(id);
      return sumTasksWithLabel(getContext(), label);
    },
    start: (request, id) =>
      tasks
        .readTranscriptsAndUpdateTask(id, (context, task) => startTask(context, task, request), request.sessionId)
        .then(toTaskView),
    handoff: (request, id) =>
      tasks
        .readTranscriptsAndUpdateTask(id, (context, task) => handOffTask(context, task, request), request.sessionId)
        .then(toTaskView),
    finish: (request, id) =>
      tasks.readTranscriptsAndUpdateTask(id, (context, task) => finishTask(context, task, request)).then(toTaskView),
    renew: (_, id) => tasks.readTranscriptsAndUpdateTask(id, renewLease).then(toTaskView),
    cancel: (_, id) => tasks.readTranscriptsAndUpdateTask(id, cancelTask).then(toTaskView),
  } satisfies Partial<Handlers>;
}
