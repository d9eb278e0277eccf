import type { Thread } from "../../model/thread.ts";
import { buildSessionCostOutlook } from "../../queries/outlook.ts";
import { buildSessionResponse } from "../../queries/session-view.ts";
import { isInOtherSourceDirectory } from "../../sessions/availability.ts";
import { listLatestSessions } from "../../sessions/latest-sessions.ts";
import { recordAndChargePing } from "../../tasks/keep-warm/pings.ts";
import { beginKeepWarmWait, endKeepWarmWait } from "../../tasks/keep-warm/waits.ts";
import type { Application } from "../application.ts";
import type { Handlers } from "./types.ts";
export function createSessionHandlers({ getContext, tasks, hooks }: Application) {
  const toSessionView = (session: Thread) => buildSessionResponse(getContext(), session);
  return {
    sessions: (query) => ({
      sessions: listLatestSessions(
        getContext(),
        query,
        (thread) => !isInOtherSourceDirectory(getContext(), thread),
      ).map(toSessionView),
    }),
    session: (_, id) => tasks.getSession(id).then(toSessionView),
    outlook: (_, id) => tasks.getSession(id).then((session) => buildSessionCostOutlook(getContext(), session)),
    wait: ({ taskId }, id) => tasks.updateSession(id, beginKeepWarmWait, taskId).then(toSessionView),
    endWait: (_, id) => tasks.updateSession(id, endKeepWarmWait).then(toSessionView),
    ping: (report, id) =>
      tasks
        .updateSession(
          id,
          (context, session, task) => recordAndChargePing(context, session, report, task),
          report.taskId,
        )
        .then(toSessionView),
    hook: (event) => hooks.dispatchHookEvent(event),
  } satisfies Partial<Handlers>;
}
