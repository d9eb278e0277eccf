import { MINUTE } from "../../proto/duration.ts";
import { isMeter } from "../model/task-record.ts";
import { runInTransaction } from "../store/context.ts";
import type { TaskContext } from "./context.ts";
import { requireTask } from "./find-task.ts";
import { endResumedWaitsAndEmitAdvice } from "./keep-warm/waits.ts";
import { expireTask, extendLeasesByDowntime, isLeaseOverdue } from "./lifecycle/leases.ts";
import { hasSessionToAttach } from "./lifecycle/meter.ts";
import type { TaskTranscriptReader } from "./task-transcript-reader.ts";
import { remeasureAndRunInTransaction, remeasureTasksIfStale } from "./transaction.ts";

const HEARTBEAT_MS = 10_000;
/** A longer gap between two checks means that the machine was suspended, or that its clock was changed. */
const MAX_CHECK_GAP_MS = MINUTE;

/** Does the task work that is triggered by time: lease expiry, downtime, meter attachment and ping advice. */
export class TaskMonitor implements Disposable {
  readonly #getContext: () => TaskContext;
  readonly #reader: TaskTranscriptReader;
  readonly #isImporting: () => boolean;
  #lastCheckAt: number | null = null;

  constructor(getContext: () => TaskContext, reader: TaskTranscriptReader, isImporting: () => boolean) {
    this.#getContext = getContext;
    this.#reader = reader;
    this.#isImporting = isImporting;
  }

  /** The daemon calls this every second while a lease or a wait is open; a command calls it once. */
  async runPeriodicTaskWork(): Promise<void> {
    const context = this.#getContext();
    if (context.tracksDowntime) this.#recordHeartbeatAndDowntime(context);
    remeasureTasksIfStale(context);
    const canAttach = context.tracksDowntime && !this.#isImporting();
    if (canAttach && hasSessionToAttach(context)) await this.#reader.attachMeters();
    endResumedWaitsAndEmitAdvice(this.#getContext());
    for (const overdueTask of context.store.tasks.listOpen().filter((task) => isLeaseOverdue(context, task))) {
      // The watcher may have missed the activity that would renew the lease.
      await this.#reader.readTaskTranscripts(overdueTask);
      remeasureAndRunInTransaction(this.#getContext(), (writeContext) => {
        const task = requireTask(writeContext, overdueTask.id);
        if (isLeaseOverdue(writeContext, task)) expireTask(writeContext, task);
      });
    }
  }

  /** Records when the daemon's downtime begins. */
  [Symbol.dispose](): void {
    const { store, now, tracksDowntime } = this.#getContext();
    if (tracksDowntime) store.transaction(({ metadata }) => metadata.put("heartbeat", this.#lastCheckAt ?? now));
  }

  #recordHeartbeatAndDowntime(context: TaskContext): void {
    const { store, now } = context;
    const heartbeat = store.metadata.get("heartbeat") ?? now;
    const lastUpAt = this.#lastCheckAt ?? heartbeat;
    const wasDown = this.#lastCheckAt === null || Math.abs(now - lastUpAt) > MAX_CHECK_GAP_MS;
    this.#lastCheckAt = now;
    if (!wasDown && (Math.abs(now - heartbeat) < HEARTBEAT_MS || store.tasks.listOpen().every(isMeter))) return;
    runInTransaction(context, (writeContext) => {
      if (wasDown) extendLeasesByDowntime(writeContext, lastUpAt);
      writeContext.store.metadata.put("heartbeat", now);
    });
  }
}
