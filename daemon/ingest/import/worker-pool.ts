import { type ChildProcess, fork } from "node:child_process";
import { availableParallelism } from "node:os";
import { setFlagsFromString } from "node:v8";
import type { TranscriptFile } from "../../agents/transcript-finder.ts";
import type { Log } from "../../base/log.ts";
import type { IngestProgress } from "../ingest.ts";
import type { PendingFile } from "../scan.ts";
import type { ImportSetup, WorkerCommand, WorkerMessage } from "./partitions.ts";

export interface ImportJob {
  setup: ImportSetup;
  /** A shared queue: each worker takes the next partition when it is free. */
  partitions: PendingFile[][];
  /** Saves about 15 MB in each process, and makes the import about 20% slower. */
  savesMemory: boolean;
  onProgress(step: IngestProgress): void;
  /** Whether routes are arriving. */
  needsLowLatency(): boolean;
  signal: AbortSignal;
  log: Log;
}

const MAX_WORKERS = 4;
const DISPATCH_INTERVAL_MS = 200;
/** Each worker prefetches one partition, so that it never waits for the parent. */
const MAX_ASSIGNED_PARTITIONS = 2;

const V8_FLAGS = [
  // These keep a worker under 60 MB, and still fit the longest line.
  "--max-semi-space-size=4",
  "--max-old-space-size=512",
  // Each file brings other record shapes. If the collector frees the last file's, the code compiled for them is discarded.
  "--retain-maps-for-n-gc=1000",
  // The top compiler tier repays its cost only after several hundred megabytes.
  "--invocation-count-for-turbofan=200000",
];

/**
 * Reads a backlog in worker processes, and returns the files that a failed one left. Unlike a thread, a process
 * releases its memory and the store's lock when it dies.
 */
export async function importInWorkers(job: ImportJob): Promise<TranscriptFile[]> {
  const count = Math.min(availableParallelism(), MAX_WORKERS, job.partitions.length);
  if (job.savesMemory) setFlagsFromString("--optimize-for-size");
  const running = new Set<ChildProcess>();
  const unfinished = await Promise.all(Array.from({ length: count }, () => runImportWorker(job, running)));
  if (job.savesMemory) setFlagsFromString("--no-optimize-for-size");
  return [...unfinished, ...job.partitions].flat();
}

/** Runs one worker. Returns the files that it was sent and did not finish. */
async function runImportWorker(
  { setup, partitions, savesMemory, onProgress, needsLowLatency, signal, log }: ImportJob,
  running: Set<ChildProcess>,
): Promise<PendingFile[]> {
  const worker = fork(new URL("./import-worker.cjs", import.meta.url), {
    execArgv: savesMemory ? [...V8_FLAGS, "--optimize-for-size"] : V8_FLAGS,
    // By default glibc gives each of V8's threads its own arena, which adds about 7 MB to a worker.
    env: { MALLOC_ARENA_MAX: "1", ...process.env },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  running.add(worker);
  const assigned: PendingFile[][] = [];
  const sendCommand = (command: WorkerCommand) => worker.connected && worker.send(command, () => {});
  const disconnectWorker = () => worker.connected && worker.disconnect();
  const dispatchPartitions = () => {
    const lowLatency = needsLowLatency();
    sendCommand({ lowLatency });
    // While routes are arriving, only the first running worker gets partitions.
    const isFirst = running.values().next().value === worker;
    while ((isFirst || !lowLatency) && worker.connected && assigned.length < MAX_ASSIGNED_PARTITIONS) {
      const files = partitions.shift();
      if (!files) break;
      assigned.push(files);
      sendCommand({ setup, files });
    }
    if (signal.aborted || assigned.length + partitions.length === 0) disconnectWorker();
  };

  worker.on("message", (message: WorkerMessage) => {
    if (message === "done") assigned.shift();
    else onProgress(message);
    dispatchPartitions();
  });
  const timer = setInterval(dispatchPartitions, DISPATCH_INTERVAL_MS);
  signal.addEventListener("abort", disconnectWorker);
  dispatchPartitions();
  await new Promise((resolve) => worker.on("error", resolve).on("exit", resolve));
  running.delete(worker);
  clearInterval(timer);
  signal.removeEventListener("abort", disconnectWorker);

  if (assigned.length > 0 && !signal.aborted)
    log.error({ status: worker.exitCode, signal: worker.signalCode }, "an import worker failed");
  return assigned.flat();
}
