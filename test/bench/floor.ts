import { closeSync, openSync } from "node:fs";
import { availableParallelism } from "node:os";
import { isMainThread, Worker, workerData } from "node:worker_threads";
import { LineSplitter, readChunks } from "../../daemon/agents/sources/lines.ts";
import { getTranscriptRoots, TranscriptFinder } from "../../daemon/agents/transcript-finder.ts";
import { decodeByteString } from "../../daemon/base/byte-string.ts";

// The least that an import in Node must do, to set beside the peers: read every line, and JSON.parse those that hold
// a request or a tool call. It sizes no result, classifies no command and stores nothing. With the argument
// `results` it also parses the lines that hold tool results, which an import needs for their ids, flags and sizes.

const NEEDED = process.argv.includes("results")
  ? /"role":"(assistant|user)"|"type":"(token_count|token_usage_record|(function|custom_tool)_call(_output)?)"/
  : /"role":"assistant"|"type":"(token_count|token_usage_record|function_call|custom_tool_call)"/;
const nextIndex = workerData ?? new Int32Array(new SharedArrayBuffer(4));
if (isMainThread)
  for (let i = 1; i < Math.min(availableParallelism(), 4); i++)
    new Worker(new URL(import.meta.url), { workerData: nextIndex, argv: process.argv.slice(2) });

const files = [...new TranscriptFinder(getTranscriptRoots(process.env)).listDirectories(() => {})].flatMap(
  ({ files }) => files,
);
for (let file = files[Atomics.add(nextIndex, 0, 1)]; file; file = files[Atomics.add(nextIndex, 0, 1)]) {
  const [fd, lines] = [openSync(file.path, "r"), new LineSplitter()];
  for (const chunk of readChunks(file.path, fd, 0))
    for (const { text } of lines.splitChunk(chunk))
      if (NEEDED.test(text.slice(0, 420))) JSON.parse(decodeByteString(text));
  closeSync(fd);
}
