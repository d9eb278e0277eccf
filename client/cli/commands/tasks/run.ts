import { once } from "node:events";
import { fstatSync } from "node:fs";
import { constants } from "node:os";
import { text } from "node:stream/consumers";
import { sanitizeText } from "../../../../proto/format.ts";
import type { RouteRequest } from "../../../../proto/route.ts";
import { Api } from "../../../sdk/api.ts";
import { createFailoverTransport } from "../../../sdk/failover.ts";
import { runTask } from "../../../sdk/run-task.ts";
import { connectToDaemonOrStore } from "../../connect.ts";
import { createInterruptSignal } from "../../interrupt-signal.ts";
import { formatJson } from "../../output/text.ts";
import { renderTaskDetails } from "./render.ts";

const PIPE_TIMEOUT_MS = 3000;

/** The agent writes to standard output, unless `json` reserves it. */
export async function executeRunCommand(
  request: RouteRequest,
  promptArgument: string,
  flags: string[],
  json: boolean,
): Promise<void> {
  const prompt = [promptArgument === "-" ? "" : promptArgument, await readPipedInput(promptArgument === "-")]
    .filter((part) => part.trim())
    .join("\n\n");
  const { call, waitForImport, close, hasDaemon } = await connectToDaemonOrStore();
  try {
    if (!hasDaemon) await waitForImport();
    const interrupt = createInterruptSignal();

    await using transport = createFailoverTransport(call);
    const { task, outcome, stoppedBy } = await runTask(new Api(transport.call), {
      ...{ ...request, prompt, flags, signal: interrupt },
      stdout: json ? process.stderr : process.stdout,
      stderr: process.stderr,
      onProgress: (message) => console.error(`reckon: ${sanitizeText(message)}`),
    });
    if (json) console.log(formatJson(task && { ...task, stoppedBy }));
    else if (task) console.error(`\n${renderTaskDetails(task)}`);
    const signals: Record<string, number> = constants.signals;
    const stopCodes = { budget: 3, cancel: 4, signal: 128 + (signals[interrupt.reason] ?? 0) };
    process.exitCode = stoppedBy ? stopCodes[stoppedBy] : Number(outcome !== "done");
  } finally {
    await close();
  }
}

/** Standard input, as in `git diff | reckon run "review this"`. Unless `isRequired`, an idle pipe times out. */
async function readPipedInput(isRequired: boolean): Promise<string> {
  const input = fstatSync(0);
  if (isRequired || input.isFile()) return text(process.stdin);
  if (!input.isFIFO()) return "";
  try {
    await once(process.stdin, "readable", { signal: AbortSignal.timeout(PIPE_TIMEOUT_MS) });
  } catch {
    process.stdin.destroy();
    console.error(
      'reckon: no input arrived on standard input, so the task starts without it; a prompt of "-" waits for it',
    );
    return "";
  }
  return text(process.stdin);
}
