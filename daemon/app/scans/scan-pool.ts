import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { MINUTE } from "../../../proto/duration.ts";
import { ReckonError } from "../../../proto/error.ts";
import type { Env } from "../../../proto/home.ts";
import type { ScanJob, ScanOutcome } from "./messages.ts";

/** A second worker lets a short scan pass a long one. */
const MAX_WORKERS = 2;
const IDLE_TIMEOUT_MS = 5 * MINUTE;

/** Runs history scans in child processes, so that no route waits for one. An idle worker exits, and frees its memory. */
export class ScanPool implements Disposable {
  readonly #env: Env;
  readonly #workers = new Set<ChildProcess>();
  /** The workers that have no job, each with the timer that stops it. */
  readonly #idleWorkers = new Map<ChildProcess, NodeJS.Timeout>();
  /** Wakes the jobs that wait for a worker. */
  #onRelease = Promise.withResolvers<void>();
  #isStopped = false;

  constructor(env: Env) {
    this.#env = env;
  }

  async runJob(job: ScanJob): Promise<unknown> {
    while (this.#idleWorkers.size === 0 && this.#workers.size >= MAX_WORKERS) await this.#onRelease.promise;
    if (this.#isStopped) throw new ReckonError("conflict", "the daemon is stopping");
    const worker = this.#acquireWorker();
    try {
      const outcome = await sendJobAndAwaitOutcome(worker, job);
      if ("result" in outcome) return outcome.result;
      const { error, code } = outcome;
      // A new process opens the store again.
      if (code === "storage") this.#stopWorker(worker);
      throw code && Error.isError(error) ? new ReckonError(code, error.message) : error;
    } finally {
      this.#releaseWorker(worker);
    }
  }

  [Symbol.dispose](): void {
    this.#isStopped = true;
    for (const worker of this.#workers) this.#stopWorker(worker);
  }

  #acquireWorker(): ChildProcess {
    // The most recently used worker has the most compiled code, and the other can then time out.
    const worker = [...this.#idleWorkers.keys()].at(-1) ?? this.#startWorker();
    clearTimeout(this.#idleWorkers.get(worker));
    this.#idleWorkers.delete(worker);
    return worker;
  }

  #releaseWorker(worker: ChildProcess): void {
    if (this.#workers.has(worker))
      this.#idleWorkers.set(
        worker,
        setTimeout(() => this.#stopWorker(worker), IDLE_TIMEOUT_MS),
      );
    this.#onRelease.resolve();
    this.#onRelease = Promise.withResolvers();
  }

  #startWorker(): ChildProcess {
    const worker = fork(new URL("./scan-worker.cjs", import.meta.url), {
      env: this.#env,
      execArgv: ["--max-semi-space-size=16"],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    this.#workers.add(worker);
    return worker.on("error", () => this.#stopWorker(worker)).on("exit", () => this.#stopWorker(worker));
  }

  #stopWorker(worker: ChildProcess): void {
    clearTimeout(this.#idleWorkers.get(worker));
    this.#idleWorkers.delete(worker);
    if (this.#workers.delete(worker)) worker.kill();
  }
}

async function sendJobAndAwaitOutcome(worker: ChildProcess, job: ScanJob): Promise<ScanOutcome> {
  const controller = new AbortController();
  using _listeners = { [Symbol.dispose]: () => controller.abort() };
  worker.send(job);
  const [outcome] = await Promise.race([
    once(worker, "message", controller),
    once(worker, "exit", controller).then(([status, signal]) => {
      throw new Error(`the scan worker ended with ${signal ?? `status ${status}`}`);
    }),
  ]);
  return outcome;
}
