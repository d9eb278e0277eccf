import { existsSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Agent } from "../../proto/fields.ts";
import type { ImportProgress } from "../../proto/health.ts";
import type { TranscriptFile, TranscriptFinder } from "../agents/transcript-finder.ts";
import type { Clock } from "../base/clock.ts";
import { coalesceCalls } from "../base/coalesce.ts";
import { describeFileError } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { SecretMatcher } from "../base/secrets.ts";
import { sumBy } from "../base/statistics.ts";
import { runTimeSliced } from "../base/time-slicing.ts";
import type { ApplicationEvents } from "../model/application-events.ts";
import { redactSecretPaths } from "../store/redact.ts";
import type { Store } from "../store/store.ts";
import { BATCH_BYTES, estimateWorkBytes, partitionBacklog } from "./import/partitions.ts";
import type { IngestProgress } from "./ingest.ts";
import { ReadFailures } from "./read-failures.ts";
import { type PendingFile, scanTranscripts, statTranscripts } from "./scan.ts";
import type { TotalsScope } from "./totals-scope.ts";
import { isNearDeletion, selectFilesInScope } from "./totals-scope.ts";

export interface TailerOptions {
  store: Store;
  finder: TranscriptFinder;
  clock: Clock;
  log: Log;
  secrets(): SecretMatcher;
  /** The daemon keeps its main thread free for routes. */
  isDaemon: boolean;
  events: ApplicationEvents;
}

interface SweepResult {
  /** When each directory last changed. */
  activity: Map<string, number>;
  scanMs: number;
  /** The files that had new lines, the most recently written last. */
  readPaths: string[];
}

/** Starting a worker takes about as long as reading this much. */
const MIN_WORKER_BACKLOG_BYTES = 32 << 20;
/** Looking up fewer cursors than this is quicker than a commit. */
const MIN_FILES_FOR_DIGESTS = 200;
/** A command that imports more files than this saves memory, as the daemon does, because their list is large. */
const MANY_FILES = 2000;
const LOW_LATENCY_PERIOD_MS = 3000;

/** Keeps the store up to date with the transcripts on disk. */
export class Tailer {
  /** Set while a large backlog of requests is being read. */
  progress: ImportProgress | null = null;
  readonly #options: TailerOptions;
  readonly #failures: ReadFailures;
  readonly #operations = new Set<Promise<unknown>>();
  readonly #stopController = new AbortController();
  readonly #recordUnreadable = (path: string, error: unknown) =>
    this.#failures.recordFailure(path, describeFileError(error));
  readonly #importWithoutDetail = coalesceCalls(() => this.#trackOperation(this.#scanAndImport({ since: 0 })));
  readonly #importWithDetail = coalesceCalls(() => this.#trackOperation(this.#scanAndImport()));
  #hasSwept = false;
  #lacksDetail = false;
  /** When a caller last waited for a session to be read. */
  #lastSessionReadAt = -Infinity;

  constructor(options: TailerOptions) {
    this.#options = options;
    this.#failures = new ReadFailures(options.store);
  }

  /** The store is known to lack requests. */
  get importing(): boolean {
    return !this.#hasSwept || this.progress !== null;
  }

  /** The store is known to lack requests or tool calls. */
  get isBehind(): boolean {
    return !this.#hasSwept || this.hasBacklog;
  }

  /** Either stage of a large import is unfinished. */
  get hasBacklog(): boolean {
    return this.progress !== null || this.#lacksDetail;
  }

  /** Reads all that is on disk at the time of the call. The daemon reads requests first, since others wait for those. */
  async importAll(): Promise<void> {
    if (this.#options.isDaemon) await this.importRequests();
    if (!this.#options.isDaemon || this.#lacksDetail) await this.#importWithDetail();
  }

  /** Reads the requests in `scope`, or all. It may leave tool calls, and files outside `scope`, to the next `importAll`. */
  importRequests(scope?: TotalsScope): Promise<SweepResult> {
    return scope ? this.#trackOperation(this.#scanAndImport(scope)) : this.#importWithoutDetail();
  }

  async readFiles(files: TranscriptFile[]): Promise<void> {
    const found = statTranscripts(files, this.#options.store.cursors, this.#recordUnreadable).filter(
      (file) => file.unreadBytes >= 0,
    );
    if (found.length > 0) await this.#trackOperation(this.#ingestFiles(found));
  }

  /**
   * Reads sessions and their subagents to the end, without relying on the watcher. New subagents may date from `since`.
   */
  async readSessions(ids: readonly string[], agent: Agent, since = this.#options.clock.now()): Promise<void> {
    const { store, finder, clock } = this.#options;
    this.#lastSessionReadAt = performance.now();
    const sessionFiles: TranscriptFile[] = [];
    const subagents: TranscriptFile[] = [];
    for (const id of ids) {
      const [session, ...children] = store.threads.listWithDescendants(id);
      const knownFiles =
        session?.paths.filter((path) => existsSync(path)).flatMap((path) => finder.findByPath(path)) ?? [];
      sessionFiles.push(...(knownFiles.length > 0 ? knownFiles : finder.findSessionFiles(id, agent)));
      subagents.push(...children.flatMap((child) => child.paths.flatMap((path) => finder.findByPath(path))));
    }
    const newFiles = finder
      .findRelatedFiles(sessionFiles, since, clock.now())
      .filter((file) => !store.cursors.getFileStamp(file.path)?.[4]);
    await this.readFiles([
      ...new Map(
        [...sessionFiles, ...subagents, ...newFiles, ...finder.findSharedFiles(agent)].map((file) => [file.path, file]),
      ).values(),
    ]);
  }

  /** Reads the latest sessions that may have been started in a project. */
  async readProject(agent: Agent, cwd: string, limit: number): Promise<void> {
    const { store, finder, clock } = this.#options;
    const found = statTranscripts(
      finder.findNewSessionFiles(agent, cwd, clock.now()),
      store.cursors,
      this.#recordUnreadable,
    );
    await this.readFiles([
      ...found.sort((a, b) => b.modifiedAt - a.modifiedAt).slice(0, limit),
      ...finder.findSharedFiles(agent),
    ]);
  }

  /** Waits for the commits in progress, and reads no further. */
  async stop(): Promise<void> {
    this.#stopController.abort();
    await Promise.allSettled(this.#operations);
  }

  async #scanAndImport(scope?: TotalsScope): Promise<SweepResult> {
    const { store, finder, clock, isDaemon } = this.#options;
    const { signal } = this.#stopController;
    const started = performance.now();
    this.#failures.expireOldFailures();
    const { files, backlog, activity, changed } = await runTimeSliced(
      scanTranscripts(
        finder,
        store.cursors,
        this.#recordUnreadable,
        (file, modifiedAt) => scope !== undefined && !isNearDeletion(file, clock.now() - modifiedAt),
      ),
    );
    const scanMs = performance.now() - started;

    const readable = (scope ? selectFilesInScope(backlog, scope) : backlog).filter(
      ({ path }) => !this.#failures.hasFailed(path),
    );
    const isLarge = estimateWorkBytes(readable) >= MIN_WORKER_BACKLOG_BYTES && !signal.aborted;
    // For a small backlog, a second reading would cost more than the first saves.
    if (!isLarge) for (const file of readable) file.skipsDetail &&= store.cursors.lacksDetail(file.path);
    await this.readFiles(isLarge ? await this.#importLargeBacklog(readable, !scope && isDaemon) : readable);
    this.#hasSwept = !signal.aborted;
    const readPaths = readable.toSorted((a, b) => a.modifiedAt - b.modifiedAt).map(({ path }) => path);
    if (signal.aborted) return { activity, scanMs, readPaths };

    const readPathSet = new Set(readPaths);
    const skippedPaths = new Set(backlog.map(({ path }) => path)).difference(readPathSet);
    const lacksDetail = (path: string) => !this.#failures.hasFailed(path) && store.cursors.lacksDetail(path);
    const isFullyRead = (path: string) =>
      !this.#failures.hasFailed(path) && !skippedPaths.has(path) && !lacksDetail(path);
    const readDirectories = changed.filter(({ paths }) => paths.every(isFullyRead));
    this.#lacksDetail = changed.some(({ paths }) => paths.some(lacksDetail));
    if (sumBy(readDirectories, ({ paths }) => paths.length) >= MIN_FILES_FOR_DIGESTS)
      store.transaction(() => store.cursors.putDirectoryDigests(readDirectories));
    this.#failures.clearRecoveredErrors(finder);
    if (store.cursors.count() > files) store.cursors.prune((path) => !existsSync(path));
    return { activity, scanMs, readPaths };
  }

  /** Returns the files that are left to read, because a worker failed. */
  async #importLargeBacklog(backlog: PendingFile[], isSecondStage: boolean): Promise<TranscriptFile[]> {
    const { store, finder, log, isDaemon, secrets } = this.#options;
    const bytes = sumBy(backlog, (file) => file.unreadBytes);
    const progress = { files: backlog.length, bytes, bytesRead: 0 };
    const setup = { store: store.environment.path, roots: finder.roots, secretPatterns: secrets().patterns };
    const onProgress = (step: IngestProgress) => {
      if ("bytes" in step) progress.bytesRead = Math.min(bytes, progress.bytesRead + step.bytes);
      store.environment.refreshSnapshot();
      this.#publishProgress(step);
    };
    if (!isSecondStage) this.progress = progress;
    try {
      const { importInWorkers } = await import("./import/worker-pool.ts");
      return await importInWorkers({
        ...{ setup, onProgress, log, partitions: partitionBacklog(backlog), signal: this.#stopController.signal },
        savesMemory: isDaemon || backlog.length > MANY_FILES,
        needsLowLatency: () => performance.now() - this.#lastSessionReadAt < LOW_LATENCY_PERIOD_MS,
      });
    } finally {
      store.environment.refreshSnapshot();
      // The workers used the patterns that were in force when they started.
      if (!isDeepStrictEqual(secrets().patterns, setup.secretPatterns)) redactSecretPaths(store, secrets());
      if (!isSecondStage) this.progress = null;
    }
  }

  async #ingestFiles(files: Iterable<TranscriptFile>): Promise<void> {
    // The parsing code loads only when there is something to read.
    const { ingestFiles } = await import("./ingest.ts");
    const { store, finder, secrets, isDaemon } = this.#options;
    if (this.#stopController.signal.aborted) return;
    const options = {
      store,
      finder,
      isSecret: (path: string) => secrets().isSecret(path),
      getBatchBytes: () => BATCH_BYTES[isDaemon ? "lowLatency" : "highThroughput"],
    };
    for await (const step of ingestFiles(options, files)) {
      this.#publishProgress(step);
      await setImmediate();
      if (this.#stopController.signal.aborted) return;
    }
  }

  #publishProgress(step: IngestProgress): void {
    if ("why" in step) this.#failures.recordFailure(step.path, step.why);
    else this.#options.events.emit("batchCommitted");
  }

  #trackOperation<T>(work: Promise<T>): Promise<T> {
    this.#operations.add(work);
    return work.finally(() => this.#operations.delete(work));
  }
}
