import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import type { RouteRequest } from "../../../proto/route.ts";
import { getAgentAdapter } from "../../agents/registry.ts";
import { toProjectRelativePath } from "../../base/paths.ts";
import type { TaskRecord, TaskSpec } from "../../model/task-record.ts";
import { getDocumentedCacheLifetime, LIFETIME_MS } from "../../model/thread.ts";
import type { TaskContext } from "../context.ts";

/** A task as it is opened, before any route is chosen for it. */
export function createTaskRecord(
  context: TaskContext,
  taskSpec: TaskSpec,
  request: Pick<RouteRequest, "cwd" | "brief" | "budget">,
): TaskRecord {
  const { agent, cwd, lane, label, model, relation, expectedRequests } = taskSpec;
  const { appendLimit, handoffLimit, keepWarmLead, policy, guessRequests, guessStartTokens, guessNoteTokens } =
    context.settings;
  const [taskNumber, now] = [context.store.tasks.getNextNumber(), context.now];
  const documentedLifetime = getDocumentedCacheLifetime(model ?? "");
  const briefFiles = request.brief?.files.map((file) =>
    toProjectRelativePath(cwd, toProjectRelativePath(request.cwd, file)),
  );
  return {
    number: taskNumber,
    id: `t${taskNumber}-${randomBytes(3).toString("hex")}`,
    ...{ agent, cwd, lane, label, model, relation, expectedRequests },
    brief: briefFiles?.filter((file) => !context.isSecret(resolve(cwd, file))) ?? null,
    budget: request.budget ?? null,
    settings: { appendLimit, handoffLimit, keepWarmLead, policy, guessRequests, guessStartTokens, guessNoteTokens },
    flipped: false,
    idempotency: null,
    answer: null,
    callerCount: 1,
    bestCandidateId: null,
    noteSessionId: null,
    estimateWithoutNote: null,
    route: null,
    estimate: null,
    arrival: {
      related: false,
      pause: null,
      lifetime: documentedLifetime ? LIFETIME_MS[documentedLifetime] : getAgentAdapter(agent).cache.defaultTtlMs,
    },
    candidateTokens: null,
    session: null,
    handoffCount: 0,
    spans: [],
    enteredSessions: [],
    retiredSessions: [],
    state: "routed",
    outcome: null,
    routedAt: now,
    startedAt: null,
    expiredAt: null,
    finishedAt: null,
    leaseRenewedAt: now,
    tracksDowntime: context.tracksDowntime,
    runaway: null,
    advice: [],
    reportedQuestions: 0,
    reportedPings: [],
    pingTurns: [],
    prices: [],
    measured: null,
    ratio: null,
    observation: null,
  };
}
