import { hash } from "node:crypto";
import { resolve } from "node:path";
import { DEFAULT_AGENT } from "../../../proto/constants.ts";
import { ReckonError } from "../../../proto/error.ts";
import type { Estimate, RouteAnswer, RouteRequest } from "../../../proto/route.ts";
import { parseTime } from "../../../proto/time.ts";
import { getAgentAdapter } from "../../agents/registry.ts";
import { findCommonGitDirectory } from "../../base/git.ts";
import { isObject } from "../../base/json.ts";
import { resolveProjectPath } from "../../base/paths.ts";
import { listLabelSessions } from "../../estimation/append-rules.ts";
import { getLaneP90Cost } from "../../estimation/calibration.ts";
import {
  listRecentProjectSessionIds,
  MAX_CANDIDATES,
  partitionCandidateSessions,
  partitionRoutedSessions,
} from "../../estimation/candidates.ts";
import type { EstimationContext } from "../../estimation/context.ts";
import { buildRoutingInput, computeAgentConformalMargin } from "../../estimation/routing-input.ts";
import type { RouteDecision } from "../../model/task-record.ts";
import { DEFAULT_LANE, type TaskRecord, type TaskSpec } from "../../model/task-record.ts";
import { chooseAndExplainRoute, type RouteChoice, selectCheapestRoute } from "../../routing/route-choice.ts";
import { findResumeFailureReason, hasTranscriptOnDisk } from "../../sessions/availability.ts";
import { getBriefTemplate } from "../../settings/brief-template.ts";
import type { ReadContext } from "../../store/context.ts";
import type { LifecycleContext, TaskContext } from "../context.ts";
import { saveTaskAndAppendEvents } from "../events.ts";
import { computeTaskWarnings } from "../measurement/advice.ts";
import { getLeaseStartTime, leaseSessionToTask } from "../measurement/spans.ts";
import { createTaskRecord } from "./create-record.ts";
import { addLaunchCommands, buildRouteAnswerForTask } from "./launch.ts";
import { assignTaskTrialArm } from "./launch-threshold.ts";
import { startTask } from "./start.ts";
import { findUnpricedModel } from "./unpriced-model.ts";

/** A route request with its defaults filled in. */
export interface ResolvedRouteRequest extends TaskSpec {
  /** The time at which to evaluate cache warmth; null for now. */
  at: number | null;
  repository: string | undefined;
  request: RouteRequest;
}

export function resolveRouteRequest(request: RouteRequest, now: number): ResolvedRouteRequest {
  if (request.at !== undefined && !request.dryRun) throw new ReckonError("invalid", "at: only allowed with dryRun");
  if (request.labelBudget && request.label === undefined)
    throw new ReckonError("invalid", "labelBudget: needs a label");
  const cwd = resolveProjectPath(request.cwd);
  return {
    agent: request.agent ?? DEFAULT_AGENT,
    cwd,
    repository: request.label === undefined ? undefined : findCommonGitDirectory(cwd),
    profile: request.profile,
    lane: request.lane ?? DEFAULT_LANE,
    label: request.label ?? null,
    model: request.model ?? null,
    relation: request.relation ?? null,
    expectedRequests: request.expectedRequests ?? null,
    at: request.at === undefined ? null : parseTime("at", request.at, now),
    request,
  };
}

/** The ids of a request's candidate sessions, and the created sessions that can never be used again. */
export function listCandidateIds(context: ReadContext, routeRequest: ResolvedRouteRequest) {
  const { sessions, discover } = routeRequest.request;
  const isolated = routeRequest.relation === "isolated";
  const { usable, exhausted } =
    sessions || isolated ? { usable: sessions ?? [], exhausted: [] } : partitionRoutedSessions(context, routeRequest);
  const labelSessions =
    sessions || isolated
      ? []
      : listLabelSessions(context, routeRequest, routeRequest.repository).slice(0, MAX_CANDIDATES);
  const discovered = discover && !isolated ? listRecentProjectSessionIds(context, routeRequest) : [];
  return { ids: [...new Set([...labelSessions, ...usable, ...discovered])], labelSessions, exhausted };
}

/** The answer that a request would get, with no task and no lease. */
export function previewRoute(context: TaskContext, routeRequest: ResolvedRouteRequest): RouteAnswer {
  const choice = chooseRouteAmongCandidates(context, routeRequest, listCandidateIds(context, routeRequest));
  const launchSpec = { ...routeRequest, budgetUsd: routeRequest.request.budget?.usd ?? null };
  const decision = buildRouteDecision(context, routeRequest, choice, null);
  const unpricedModel = findUnpricedModel(context, routeRequest.model, decision);
  return { ...addLaunchCommands(context, launchSpec, decision, false), ...(unpricedModel && { unpricedModel }) };
}

/** Chooses a route, opens a task and leases its sessions. */
export function routeAndCreateTask(
  context: LifecycleContext,
  routeRequest: ResolvedRouteRequest,
): { task: TaskRecord; answer: RouteAnswer } {
  const { store } = context;
  const { idempotencyKey: key, profile, meta, labelBudget, leaseSeconds } = routeRequest.request;
  const idempotency = key === undefined ? null : { key, requestHash: hashRequest(routeRequest.request) };
  const repeated = idempotency && store.tasks.findByIdempotencyKey(idempotency.key);
  if (repeated?.answer) {
    if (repeated.idempotency?.requestHash !== idempotency?.requestHash) {
      throw new ReckonError(
        "conflict",
        `idempotencyKey: task ${repeated.id} has it for a different request; use a new key`,
      );
    }
    repeated.callerCount++;
    // The answer must not name a session that the task no longer holds.
    if (repeated.state === "expired") startTask(context, repeated, {});
    else store.tasks.put(repeated);
    return { task: repeated, answer: buildRouteAnswerForTask(context, repeated, repeated.answer, true) };
  }

  const candidateIds = listCandidateIds(context, routeRequest);
  for (const { task, session } of candidateIds.exhausted)
    store.tasks.removeCreatedSession(routeRequest.agent, routeRequest.cwd, task, session);
  const choice = chooseRouteAmongCandidates(context, routeRequest, candidateIds);
  const record = createTaskRecord(context, routeRequest, routeRequest.request);
  const answer = buildRouteDecision(context, routeRequest, choice, record.id);
  const candidateContext = (
    choice.route === "append" ? choice.bestCandidate : (choice.noteCandidate ?? choice.bestCandidate)
  )?.taskContext;
  const lifetime =
    context.workloadModels.getOrFitEstimator(context, routeRequest)?.workloadModel.latest.lifetime ??
    record.arrival.lifetime;
  const task: TaskRecord = {
    ...record,
    ...{ profile, meta, labelBudget, leaseSeconds, repository: routeRequest.repository },
    rangeMargin: computeAgentConformalMargin(context, routeRequest.agent),
    idempotency,
    answer,
    flipped: choice.flipped,
    bestCandidateId: choice.bestCandidate?.id ?? null,
    noteSessionId: choice.noteCandidate?.id ?? null,
    estimateWithoutNote: choice.estimateWithoutNote,
    route: choice.route,
    estimate: choice.estimates[choice.route],
    arrival: {
      related: choice.noteCandidate !== null,
      pause: candidateContext?.pause ?? null,
      lifetime: candidateContext?.lifetime ?? lifetime,
    },
    candidateTokens: candidateContext?.tokens ?? null,
    session: answer.sessionId,
    runaway: computeRunawayThreshold(context, routeRequest, choice.estimates[choice.route]),
  };
  if (answer.sessionId !== null)
    leaseSessionToTask(store, task, answer.sessionId, "work", getLeaseStartTime(context, task, answer.sessionId));
  if (answer.fromSessionId !== null)
    leaseSessionToTask(
      store,
      task,
      answer.fromSessionId,
      "note",
      getLeaseStartTime(context, task, answer.fromSessionId),
    );
  if (labelBudget) task.advice = computeTaskWarnings(context, task);
  assignTaskTrialArm(context, task);
  saveTaskAndAppendEvents(context, task);
  return { task, answer: buildRouteAnswerForTask(context, task, answer, false) };
}

function chooseRouteAmongCandidates(
  context: EstimationContext,
  routeRequest: ResolvedRouteRequest,
  { ids, labelSessions }: { ids: string[]; labelSessions: string[] },
): RouteChoice & { flipped: boolean } {
  const isResumable = (sessionId: string) => {
    const thread = context.store.threads.find(sessionId);
    return thread !== undefined && hasTranscriptOnDisk(thread) && findResumeFailureReason(thread) === null;
  };
  const { sessions, fresh = false } = routeRequest.request;
  // If none can be resumed, the label's work is in no other session either.
  const labelSessionId = labelSessions.find(isResumable) ?? labelSessions[0] ?? null;
  const constraints = { areNamed: sessions !== undefined, labelSessionId, isFresh: fresh };
  const { candidates, rejected, latest } = partitionCandidateSessions(
    context,
    routeRequest,
    ids,
    routeRequest.at ?? context.now,
    constraints,
  );
  const routingInput = buildRoutingInput(context, routeRequest, candidates, latest);
  if (routeRequest.relation === "isolated") routingInput.noCandidateReason = "isolated task";
  else if (ids.length > 0) routingInput.noCandidateReason = "every candidate was rejected";
  const choice = chooseAndExplainRoute(routingInput);
  const [change] = context.store.tuning.listChanges(1);
  const isTrial = change?.state === "trial" && change.setting === "appendLimit";
  const choiceBeforeTrial = isTrial
    ? selectCheapestRoute({ ...routingInput, settings: { ...routingInput.settings, appendLimit: change.before } })
    : choice;
  return { ...choice, flipped: choiceBeforeTrial.route !== choice.route, rejected: [...rejected, ...choice.rejected] };
}

/** With `expectedRequests`, a forecast above the lane's p90 takes precedence. */
function computeRunawayThreshold(
  { store }: ReadContext,
  routeRequest: ResolvedRouteRequest,
  estimate: Estimate | null,
): TaskRecord["runaway"] {
  const laneP90 = getLaneP90Cost(store, routeRequest.agent, routeRequest.lane);
  const forecastP90 = estimate?.forecast?.p90;
  if (forecastP90 === undefined) return laneP90 === null ? null : { cost: laneP90, basis: "lane" };
  const byForecast = laneP90 === null || (routeRequest.expectedRequests !== null && forecastP90 > laneP90);
  return byForecast ? { cost: forecastP90, basis: "forecast" } : { cost: laneP90, basis: "lane" };
}

function buildRouteDecision(
  context: TaskContext,
  routeRequest: ResolvedRouteRequest,
  choice: RouteChoice,
  taskId: string | null,
): RouteDecision {
  const { settings, isSecret } = context;
  const { route, basis, reason, estimates, rejected } = choice;
  const fromSessionId = route === "handoff" ? (choice.noteCandidate?.id ?? null) : null;
  const sessionId =
    route === "append"
      ? (choice.bestCandidate?.id ?? null)
      : getAgentAdapter(routeRequest.agent).launcher.createSessionId();
  return {
    taskId,
    route,
    sessionId,
    fromSessionId,
    needsNote: fromSessionId !== null,
    briefTemplate: getBriefTemplate(settings.briefTemplates, routeRequest.cwd, routeRequest.lane).filter(
      (file) => !isSecret(resolve(routeRequest.cwd, file)),
    ),
    basis,
    reason:
      reason +
      (route === "append"
        ? describeSessionOwner(context, sessionId, "it continues")
        : describeSessionOwner(context, fromSessionId, "the note comes from")),
    estimates,
    rejected,
  };
}

/** A clause that says whose session it is. Empty if no task has used it. */
function describeSessionOwner({ store }: ReadContext, sessionId: string | null, prefix: string): string {
  if (sessionId === null) return "";
  const { label } = store.tasks.getSessionAttributes(sessionId);
  const span = label === null ? store.tasks.findFirstSpan(sessionId) : undefined;
  const owner = label ?? (span && `task ${store.tasks.get(span.task)?.id}`);
  return owner ? `; ${prefix} the session of ${owner}` : "";
}

/** Independent of the order of the request's fields. */
function hashRequest(request: RouteRequest): string {
  const sortKeys = (_key: string, value: unknown) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort()) : value;
  return hash("sha256", JSON.stringify(request, sortKeys), "base64");
}
