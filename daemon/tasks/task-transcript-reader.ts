import { AGENTS } from "../../proto/constants.ts";
import type { Agent } from "../../proto/fields.ts";
import { MAX_CANDIDATES } from "../estimation/candidates.ts";
import type { Tailer } from "../ingest/tailer.ts";
import type { ApplicationEvents } from "../model/application-events.ts";
import type { TaskRecord } from "../model/task-record.ts";
import { isMeter, isOpen, listTaskSessions } from "../model/task-record.ts";
import type { TaskContext } from "./context.ts";
import {
  attachForkedSessions,
  attachToFirstActiveSession,
  hasSessionToAttach,
  listOpenMeters,
  listUnattachedMeters,
} from "./lifecycle/meter.ts";
import type { ResolvedRouteRequest } from "./lifecycle/route.ts";
import { listCandidateIds } from "./lifecycle/route.ts";
import { remeasureAndRunInTransaction } from "./transaction.ts";
/** Reads the transcripts that a task depends on, so that it is measured on everything that is on disk. */
export class TaskTranscriptReader {
  readonly #getContext: () => TaskContext;
  readonly #tailer: Tailer;
  readonly #events: ApplicationEvents;

  constructor(getContext: () => TaskContext, tailer: Tailer, events: ApplicationEvents) {
    this.#getContext = getContext;
    this.#tailer = tailer;
    this.#events = events;
  }

  /** Reads a session to its end, and watches it from now on. */
  async readSession(sessionId: string, agent?: Agent): Promise<void> {
    const knownAgent = this.#getContext().store.threads.find(sessionId)?.agent ?? agent;
    for (const candidate of knownAgent ? [knownAgent] : AGENTS) await this.#tailer.readSessions([sessionId], candidate);
    this.watchSessions([sessionId]);
  }

  /** Reads a task's sessions, and `newSessionId` if the caller is about to add that one. */
  async readTaskTranscripts(task: TaskRecord, newSessionId?: string): Promise<void> {
    if (isMeter(task) && isOpen(task) && newSessionId === undefined) await this.attachMeters();
    const sessionIds = [...listTaskSessions(task), ...(newSessionId ? [newSessionId] : [])];
    for (const agent of task.matchesAnyAgent && task.enteredSessions.length === 0 ? AGENTS : [task.agent])
      await this.#tailer.readSessions(sessionIds, agent, task.routedAt);
  }

  async readCandidateTranscripts(request: ResolvedRouteRequest): Promise<void> {
    const { idempotencyKey } = request.request;
    const repeatedTask = idempotencyKey && this.#getContext().store.tasks.findByIdempotencyKey(idempotencyKey);
    if (repeatedTask) await this.readTaskTranscripts(repeatedTask);
    if (request.request.discover) await this.#tailer.readProject(request.agent, request.cwd, MAX_CANDIDATES);
    // A session whose transcript seems to be gone may only have moved.
    const { ids, exhausted } = listCandidateIds(this.#getContext(), request);
    await this.#tailer.readSessions([...ids, ...exhausted.map(({ session }) => session)], request.agent);
  }

  /** A meter takes the first session to make a request, not the first to be read, so all candidates are read first. */
  async attachMeters(): Promise<void> {
    for (const { cwd } of listUnattachedMeters(this.#getContext()))
      for (const agent of AGENTS) await this.#tailer.readProject(agent, cwd, MAX_CANDIDATES);
    // The session may be anywhere: in a subdirectory's project, or in a file that is days old.
    if (this.#tailer.progress === null) await this.#tailer.importRequests();
    if (!hasSessionToAttach(this.#getContext())) return;
    remeasureAndRunInTransaction(this.#getContext(), (context) => {
      for (const meter of listUnattachedMeters(context)) attachToFirstActiveSession(context, meter);
      for (const meter of listOpenMeters(context)) attachForkedSessions(context, meter);
    });
  }

  async waitForImport(): Promise<void> {
    if (this.#tailer.progress !== null) await this.#tailer.importRequests();
  }

  watchSessions(sessionIds: string[]): void {
    const { threads } = this.#getContext().store;
    this.#events.emit(
      "sessionLeased",
      sessionIds.flatMap((sessionId) => threads.find(sessionId)?.paths ?? []),
    );
  }
}
