import { setImmediate } from "node:timers/promises";
import { type TranscriptFile, TranscriptFinder } from "../../agents/transcript-finder.ts";
import { compileSecretPatterns } from "../../base/secrets.ts";
import { openStore } from "../../store/store.ts";
import { type IngestOptions, ingestFiles } from "../ingest.ts";
import { BATCH_BYTES, type ImportSetup, type WorkerCommand, type WorkerMessage } from "./partitions.ts";

// A child process that reads the partitions that it is sent, and commits them. It exits when its parent disconnects.

let options: IngestOptions | undefined;
let lowLatency = false;
let queue = Promise.resolve();

const sendToParent = (message: WorkerMessage) => process.send?.(message, undefined, undefined, () => {});

const createIngestOptions = ({ store, roots, secretPatterns }: ImportSetup): IngestOptions => ({
  store: openStore(store),
  finder: new TranscriptFinder(roots),
  isSecret: compileSecretPatterns(secretPatterns),
  getBatchBytes: () => BATCH_BYTES[lowLatency ? "lowLatency" : "highThroughput"],
});

async function importPartition(setup: ImportSetup, files: TranscriptFile[]): Promise<void> {
  options ??= createIngestOptions(setup);
  for await (const progress of ingestFiles(options, files)) {
    sendToParent(progress);
    await setImmediate();
  }
  sendToParent("done");
}

process.on("message", (command: WorkerCommand) => {
  if ("lowLatency" in command) lowLatency = command.lowLatency;
  else queue = queue.then(() => importPartition(command.setup, command.files));
});
process.on("disconnect", () => process.exit());
// Ctrl-C reaches the whole process group. With a handler it waits for the commit under way.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit());
