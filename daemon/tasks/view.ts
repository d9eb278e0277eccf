import type { Task } from "../../proto/task.ts";
import { toIsoString, toIsoStringOrNull } from "../base/clock.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { isMeter, isOpen, listTaskSessions, type TaskRecord } from "../model/task-record.ts";
import { forecastRunningTaskCost } from "../routing/forecast.ts";
import { getTaskLeaseMs } from "../sessions/availability.ts";
import { buildSessionCostContext, getContextWindow } from "../sessions/session-context.ts";
import { getElapsedMinutes } from "./measurement/measure.ts";

export function buildTaskResponse(context: EstimationContext, task: TaskRecord): Task {
  const { id, agent, cwd, lane, label, state, outcome, route, budget, estimate, ratio, measured, answer } = task;
  return {
    ...{ id, agent, cwd, lane, label, state, outcome, route, budget, estimate, ratio },
    failureReason: task.failureReason ?? null,
    model: task.model,
    profile: task.profile ?? null,
    meta: task.meta ?? {},
    git: task.git ?? null,
    advisedRoute: answer?.route ?? null,
    reason: answer?.reason ?? null,
    estimates: answer?.estimates ?? null,
    sessions: listTaskSessions(task, "work"),
    sessionId: task.session,
    fromSessionId: listTaskSessions(task, "note").at(-1) ?? null,
    routedAt: toIsoString(task.routedAt),
    startedAt: toIsoStringOrNull(task.startedAt),
    finishedAt: toIsoStringOrNull(task.finishedAt),
    expiresAt: isOpen(task) && !isMeter(task) ? toIsoString(task.leaseRenewedAt + getTaskLeaseMs(context, task)) : null,
    measured: measured && isOpen(task) ? { ...measured, minutes: getElapsedMinutes(task, context.now) } : measured,
    ...computeCurrentCostForecast(context, task),
    advice: task.advice,
    missing: explainMissingRatio(task),
  };
}

/** The routing-time forecast until the task's own work begins, and then one conditioned on its progress. */
function computeCurrentCostForecast(
  context: EstimationContext,
  task: TaskRecord,
): Pick<Task, "forecast" | "forecastUsd"> {
  const { measured, estimate, arrival, expectedRequests } = task;
  const estimator = isOpen(task) && !isMeter(task) ? context.workloadModels.getOrFitEstimator(context, task) : null;
  if (!estimator) return { forecast: null, forecastUsd: null };
  const thread =
    task.enteredSessions.length > 0 ? context.store.threads.find(task.enteredSessions.at(-1) ?? "") : undefined;
  if (!measured || !thread?.contextState)
    return { forecast: estimate?.forecast ?? null, forecastUsd: estimate?.forecastUsd ?? null };
  const { tokens, weights } = buildSessionCostContext(context, thread.contextState, measured.model, context.now);
  const progress = { cost: measured.cost, requests: Math.max(1, measured.requests - measured.pings), context: tokens };
  const shapes = estimator.selectShapes({ related: arrival.related, expectedRequests: null });
  return forecastRunningTaskCost(
    progress,
    shapes,
    estimator.getCostParameters(weights, getContextWindow(context, thread)),
    expectedRequests,
  );
}

function explainMissingRatio(task: TaskRecord): string | null {
  if (task.ratio !== null) return null;
  if (task.measured?.reported) return "its usage was reported by the caller, not measured";
  if (isMeter(task)) {
    if (task.measured) return "a meter has no estimate";
    return `${task.session ? "its session has made no request" : "no free session has made a request in its project"} since it started`;
  }
  if (listTaskSessions(task, "work").length === 0 && task.outcome !== "abandoned")
    return "no session was named; give its id to start";
  if (!task.measured)
    return `no turn with a request began in its sessions after the route${isOpen(task) ? ", so far" : ""}`;
  if (task.finishedAt === null) return "the ratio is taken when the task is finished";
  return task.estimate ? "only the note was measured" : "the session had no context at routing time to estimate from";
}
