import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "undici";
import { onTestFinished } from "vitest";
import { Reckon } from "../../client/index.ts";

export const CLI_PATH = fileURLToPath(new URL("../../dist/bin/reckon.cjs", import.meta.url));

/** Runs the built command. */
export const runCli = (env, ...args) =>
  new Promise((resolve) => {
    execFile(
      process.execPath,
      [CLI_PATH, ...args],
      { env, cwd: env.HOME, maxBuffer: 1 << 26 },
      (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });

export async function runCliJson(env, ...args) {
  const { status, stdout, stderr } = await runCli(env, ...args, "--json");
  if (status !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

/** Polls until `probe` gives something truthy. */
export async function waitUntil(probe, timeoutMs = 20_000) {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(15)) {
    const value = await Promise.resolve()
      .then(probe)
      .catch(() => null);
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`timed out waiting for: ${probe}`);
  }
}

/** An environment in which this code runs before the command, in each of its threads. */
export function withPreloadScript(env, code) {
  const path = join(env.HOME, "preload.cjs");
  writeFileSync(path, code);
  return { ...env, NODE_OPTIONS: `--require ${path}` };
}

/** Starts the built daemon, and stops it when the test ends. */
export async function spawnDaemon(env, { until = "ready" } = {}) {
  const child = spawn(process.execPath, [CLI_PATH, "serve", "--port", "0"], { env });
  const exited = once(child, "close");
  const socket = join(env.RECKON_HOME, "reckon.sock");
  const client = new Reckon({ socket, routeTimeoutMs: 10_000 });
  const raw = new Client("http://localhost", { connect: { socketPath: socket } });
  const daemon = {
    child,
    raw,
    socket,
    client,
    log: "",
    /** A request as any HTTP client would send it. */
    async http(method, path, body) {
      const response = await raw.request({
        method,
        path,
        body: typeof body === "object" ? JSON.stringify(body) : body,
      });
      return { status: response.statusCode, body: await response.body.json() };
    },
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      return (await exited)[0];
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      daemon.log += text;
    });
  }
  onTestFinished(() => Promise.all([daemon.stop("SIGKILL"), client.close(), raw.destroy()]));
  daemon.url = await waitUntil(async () => {
    const health = await client.health();
    return (until === "listening" || health.status === "ready") && health.url;
  }).catch(() => Promise.reject(new Error(`the daemon did not start: ${daemon.log}`)));
  return daemon;
}

/** An environment in which each import worker blocks after its first commit, for as long as its parent lives. */
export const withStalledImport = (env) =>
  withPreloadScript(
    env,
    `const parentPid = process.ppid, send = process.send;
    if (process.argv[1].endsWith("import-worker.cjs"))
      process.send = (message) =>
        send.call(process, message, () => {
          while (process.ppid === parentPid) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
        });`,
  );
