import { spawn } from "node:child_process";
import { addAbortListener, once } from "node:events";
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getAgentAdapter } from "../../daemon/index.ts";
import type { Agent } from "../../proto/fields.ts";
import type { AgentResult, AgentRun, RunTaskOptions } from "./run-task-types.ts";

/** The session id is in the first lines of the agent's output. */
const MAX_SESSION_ID_OFFSET = 8192;
const DRAIN_TIMEOUT_MS = 1000;
const KILL_TIMEOUT_MS = 5000;

/** Runs one turn of an agent's CLI, to its exit. The executable is never taken from the daemon's answer. */
export async function runAgentProcess(
  agent: Agent,
  run: AgentRun,
  { stdout, stderr }: Pick<RunTaskOptions, "stdout" | "stderr">,
): Promise<AgentResult> {
  const { launcher } = getAgentAdapter(agent);
  // The URL holds a password, which an agent could print.
  const { RECKON_TEAM_URL: _teamUrl, ...env } = process.env;
  const child = spawn(launcher.executable, run.launch.args, { cwd: run.launch.cwd, env });
  await once(child, "spawn").catch((cause) => {
    throw new Error(`${agent} could not be started (${cause.message})`, { cause });
  });
  using _watchdog = startOrphanKiller(child.pid ?? 0);
  const chunks: Buffer[] = [];
  child.stdout.on("data", (bytes) => chunks.push(bytes));
  if (stdout && run.purpose === "work") child.stdout.pipe(stdout, { end: false });
  if (stderr) child.stderr.pipe(stderr, { end: false });

  let hasSessionId = false;
  for (const stream of [child.stdout, child.stderr]) {
    let outputPrefix = "";
    stream.on("data", (bytes) => {
      if (hasSessionId || outputPrefix.length > MAX_SESSION_ID_OFFSET) return;
      outputPrefix += bytes;
      const id = launcher.parseSessionId(outputPrefix);
      hasSessionId = id !== null;
      if (id) run.onSession(id);
    });
  }

  using _listener = addAbortListener(run.signal, () => {
    child.kill(run.signal.reason === "SIGINT" ? "SIGINT" : "SIGTERM");
    setTimeout(() => child.kill("SIGKILL"), KILL_TIMEOUT_MS).unref();
  });
  const closed = once(child, "close").catch(() => {});
  child.stdin.on("error", () => {}).end(run.prompt);
  const [exitCode, signalName] = await once(child, "exit");
  // A background process of the agent's may keep its pipes open indefinitely.
  await Promise.race([closed, sleep(DRAIN_TIMEOUT_MS, null, { ref: false })]);
  for (const stream of [child.stdout, child.stderr]) if (stream instanceof Socket) stream.unref();
  const text = Buffer.concat(chunks).toString().trim();
  return exitCode === 0 ? { text } : { text, failureReason: `${agent} exited with ${exitCode ?? signalName}` };
}

/** Stops the agent if this process is killed, which closes the pipe, since nothing would then enforce its budget. */
function startOrphanKiller(agentPid: number): Disposable {
  const watchdog = spawn("/bin/sh", ["-c", `read _ || kill ${agentPid}`], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watchdog.on("error", () => {}).stdin.on("error", () => {});
  return { [Symbol.dispose]: () => void watchdog.stdin.end("\n") };
}
