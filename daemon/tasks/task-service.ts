import { setImmediate } from "node:timers/promises";
import { ReckonError } from "../../proto/error.ts";
import { SessionId, StrictObject } from "../../proto/fields.ts";
import type { RouteAnswer, RouteRequest } from "../../proto/route.ts";
import type { Git, MeterRequest } from "../../proto/task.ts";
import { validateInput } from "../../proto/validation.ts";
import { readGitState } from "../base/git.ts";
import { LruCache } from "../base/lru-cache.ts";
import type { ApplicationEvents } from "../model/application-events.ts";
import type { TaskRecord } from "../model/task-record.ts";
import { isMeter, listTaskSessions } from "../model/task-record.ts";
import type { Thread } from "../model/thread.ts";
import { getDefaultLeaseMs } from "../sessions/availability.ts";
import type { ReadContext } from "../store/context.ts";
import type { LifecycleContext, TaskContext } from "./context.ts";
import { requireTask } from "./find-task.ts";
import { releaseCallerOrCancelTask } from "./lifecycle/finish.ts";
import { openMeter } from "./lifecycle/meter.ts";
import { previewRoute, resolveRouteRequest, routeAndCreateTask } from "./lifecycle/route.ts";
import type { TaskTranscriptReader } from "./task-transcript-reader.ts";
import { remeasureAndRunInTransaction, remeasureTasksIfStale } from "./transaction.ts";

const SessionParameters = StrictObject({ id: SessionId });

const MAX_ATTEMPTS = 4096;

/** The lifecycle's entry points. Each first reads the transcripts that it depends on, then acts in one transaction. */
export class TaskService implements AsyncDisposable {
  readonly #getContext: () => TaskContext;
  readonly #reader: TaskTranscriptReader;
  readonly #events: ApplicationEvents;
  /** The task number of each recent route attempt, or null once the attempt is withdrawn. */
  readonly #attempts = new LruCache<string, number | null>(MAX_ATTEMPTS);
  readonly #pendingGitReads = new Map<string, Promise<unknown>>();

  constructor(getContext: () => TaskContext, reader: TaskTranscriptReader, events: ApplicationEvents) {
    this.#getContext = getContext;
    this.#reader = reader;
    this.#events = events;
  }

  async routeTask(request: RouteRequest, attemptId?: string): Promise<RouteAnswer> {
    const resolvedRequest = resolveRouteRequest(request, this.#getContext().now);
    await this.#reader.readCandidateTranscripts(resolvedRequest);
    const context = this.#getContext();
    if (request.dryRun) {
      remeasureTasksIfStale(context);
      return previewRoute(context, resolvedRequest);
    }
    if (attemptId !== undefined && this.#attempts.get(attemptId) === null) {
      throw new ReckonError("conflict", "this route attempt was withdrawn");
    }
    const { task, answer } = remeasureAndRunInTransaction(context, (writeContext) =>
      routeAndCreateTask(writeContext, resolvedRequest),
    );
    if (task.callerCount === 1) this.#recordGitState(task);
    if (attemptId !== undefined) this.#attempts.set(attemptId, task.number);
    this.#reader.watchSessions(listTaskSessions(task));
    return answer;
  }

  /** May be called before the route that it withdraws has arrived. */
  withdrawAttempt(attemptId: string): void {
    const taskNumber = this.#attempts.get(attemptId);
    this.#attempts.set(attemptId, null);
    if (typeof taskNumber !== "number") return;
    remeasureAndRunInTransaction(this.#getContext(), (context) => {
      const task = context.store.tasks.get(taskNumber);
      if (task) releaseCallerOrCancelTask(context, task);
    });
  }

  async startMeter(request: MeterRequest): Promise<TaskRecord> {
    if (request.sessionId !== undefined) await this.#reader.readSession(request.sessionId, request.agent);
    const task = remeasureAndRunInTransaction(this.#getContext(), (context) => openMeter(context, request));
    this.#recordGitState(task);
    return this.remeasureAndGetTask(task.id);
  }

  /** The task, measured on its transcripts as they are now. */
  async remeasureAndGetTask(taskId: string): Promise<TaskRecord> {
    const context = this.#getContext();
    const { finishedAt } = requireTask(context, taskId);
    if (finishedAt === null || context.now - finishedAt < getDefaultLeaseMs(context))
      await this.#readTaskTranscripts(taskId);
    remeasureTasksIfStale(this.#getContext());
    return requireTask(context, taskId);
  }

  /** Applies a lifecycle step. `newSessionId` is a session that the step may add to the task. */
  async readTranscriptsAndUpdateTask(
    taskId: string,
    update: (context: LifecycleContext, task: TaskRecord) => TaskRecord,
    newSessionId?: string,
  ): Promise<TaskRecord> {
    // A finished meter cannot attach sessions, so wait for the import, which may still find one.
    if (newSessionId === undefined && isMeter(requireTask(this.#getContext(), taskId)))
      await this.#reader.waitForImport();
    await this.#readTaskTranscripts(taskId, newSessionId);
    const task = remeasureAndRunInTransaction(this.#getContext(), (context) =>
      update(context, requireTask(context, taskId)),
    );
    this.#reader.watchSessions(listTaskSessions(task));
    if (task.finishedAt !== null) this.#events.emit("taskEnded");
    return task;
  }

  /** The session, read to the end of its transcript. */
  async getSession(sessionId: string): Promise<Thread> {
    await this.#reader.readSession(validateInput(SessionParameters, { id: sessionId }).id);
    return requireSession(this.#getContext(), sessionId);
  }

  /** Applies a change to a session. `taskId` names the task that the change serves. */
  async updateSession(
    sessionId: string,
    update: (context: LifecycleContext, session: Thread, task: TaskRecord | undefined) => void,
    taskId?: string,
  ): Promise<Thread> {
    await this.getSession(sessionId);
    remeasureAndRunInTransaction(this.#getContext(), (context) => {
      const session = requireSession(context, sessionId);
      update(context, session, taskId === undefined ? undefined : requireTask(context, taskId, "taskId"));
    });
    return requireSession(this.#getContext(), sessionId);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#pendingGitReads.values());
  }

  async #readTaskTranscripts(taskId: string, newSessionId?: string): Promise<void> {
    const task = requireTask(this.#getContext(), taskId);
    await this.#pendingGitReads.get(taskId);
    await this.#reader.readTaskTranscripts(task, newSessionId);
  }

  /** Starting git takes as long as a route, so it runs after the answer has been sent. */
  #recordGitState({ id, cwd }: TaskRecord): void {
    const saveGitState = (git: Git) =>
      remeasureAndRunInTransaction(this.#getContext(), (context) =>
        context.store.tasks.put({ git, ...requireTask(context, id) }),
      );
    const gitRead = setImmediate()
      .then(() => readGitState(cwd))
      .then((git) => git && saveGitState(git))
      .catch(() => {})
      .finally(() => this.#pendingGitReads.delete(id));
    this.#pendingGitReads.set(id, gitRead);
  }
}

function requireSession({ store }: ReadContext, sessionId: string): Thread {
  const session = store.threads.find(sessionId);
  if (session?.parent === null) return session;
  throw new ReckonError("not_found", 'id: no such session; "reckon sessions" lists the whole ids');
}
