import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { median, quantile, sortAscending } from "../../daemon/base/statistics.ts";
import { getAgentEnvironment } from "./corpus.ts";

export const RECKON_COMMAND = [process.execPath, resolve("dist/bin/reckon.cjs")];
export const WORK_DIRECTORY = mkdtempSync(join(tmpdir(), "reckon-bench-"));

/** A new, empty home that sees these transcripts, at the default path of each tool. */
export function createBenchEnvironment(directory) {
  const HOME = mkdtempSync(join(WORK_DIRECTORY, "home-"));
  for (const agent of ["claude", "codex"]) {
    mkdirSync(join(directory, agent), { recursive: true });
    symlinkSync(join(directory, agent), join(HOME, `.${agent}`));
  }
  const offline = { RECKON_OFFLINE: "1", TOKSCALE_PRICING_CACHE_ONLY: "1" };
  return {
    PATH: process.env.PATH,
    HOME,
    RECKON_HOME: join(HOME, "reckon"),
    ...getAgentEnvironment(directory),
    ...offline,
  };
}

/** The peers' own native builds, installed on first use. */
export function installPeers() {
  const prefix = resolve("node_modules/.cache/peers");
  const system = `${process.platform}-${process.arch}`;
  const install = (name, command, args) => {
    const directory = join(prefix, "node_modules", name);
    if (!existsSync(directory))
      execFileSync("npm", ["install", "--prefix", prefix, "--ignore-scripts", "--silent", name]);
    chmodSync(join(directory, "bin", command), 0o755);
    const { version } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
    return { name: `${command} ${version}`, argv: [join(directory, "bin", command), ...args] };
  };
  return {
    ccusage: install(`@ccusage/ccusage-${system}`, "ccusage", ["daily", "--offline", "--json"]),
    tokscale: install(`@tokscale/cli-${system}${process.platform === "linux" ? "-gnu" : ""}`, "tokscale", ["--json"]),
  };
}

/** Milliseconds from a process's start to its exit. */
export async function timeProcess([command, ...args], env, expectedStatus = 0) {
  const started = performance.now();
  const child = spawn(command, args, { env, cwd: env.HOME, stdio: ["ignore", "ignore", "pipe"] });
  let errors = "";
  child.stderr.on("data", (text) => (errors += text));
  const [status] = await once(child, "close");
  if (status !== expectedStatus) throw new Error(`${args.join(" ")} exited with ${status}: ${errors}`);
  return performance.now() - started;
}

/** Interleaves the measurements for `rounds` rounds, so that machine noise affects them all, and returns their medians. */
export async function measureMedians(rounds, ...measurements) {
  const times = measurements.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, run] of measurements.entries()) times[index].push(await run());
  return times.map(median);
}

export async function timeAction(action) {
  const started = performance.now();
  await action();
  return performance.now() - started;
}

export const computePercentiles = (times) => ({ p50: median(times), p99: quantile(sortAscending(times), 0.99) });

/** The most MB that the processes of `action` held at once, with each shared page counted once. Linux only. */
export async function measurePeakMemory(action) {
  const readProcFile = (path) => readFile(`/proc/${path}`, "utf8").catch(() => "");
  const parents = new Map();
  const sumMemoryKb = async (pid, field) => {
    const children = [...parents].filter(([, parent]) => parent === pid).map(([child]) => child);
    const own =
      pid === process.pid
        ? 0
        : Number(new RegExp(`${field}:\\s+(\\d+)`).exec(await readProcFile(`${pid}/smaps_rollup`))?.[1] ?? 0);
    return (await Promise.all(children.map((child) => sumMemoryKb(child, field)))).reduce((sum, kb) => sum + kb, own);
  };
  let [ms, kb, anonymousKb] = [null, 0, 0];
  const finished = timeAction(action).then((time) => (ms = time));
  while (!(await Promise.race([finished, sleep(25)]))) {
    for (const pid of readdirSync("/proc")
      .map(Number)
      .filter((pid) => pid && !parents.has(pid)))
      parents.set(pid, Number(/\) \S (\d+)/.exec(await readProcFile(`${pid}/stat`))?.[1]));
    kb = Math.max(kb, await sumMemoryKb(process.pid, "Pss"));
    anonymousKb = Math.max(anonymousKb, await sumMemoryKb(process.pid, "Pss_Anon"));
  }
  return { ms, mb: kb / 1024, anonymousMb: anonymousKb / 1024 };
}

/** Starts a server on a socket, and gives `use` a way to call it. */
export async function withServer(argv, env, socketPath, use) {
  const child = spawn(argv[0], argv.slice(1), { env, stdio: "ignore" });
  const client = new Pool("http://localhost", { headersTimeout: 0, connect: { socketPath } });
  async function call(method, path, body) {
    const headers = { "content-type": "application/json" };
    const response = await client.request({ method, path, headers, body: body && JSON.stringify(body) });
    const answer = await response.body[response.headers["content-type"].includes("json") ? "json" : "text"]();
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${answer.message}`);
    return answer;
  }
  try {
    await waitUntil(() => call("GET", "/health").catch(() => null));
    return await use(call, child.pid);
  } finally {
    await client.destroy();
    child.kill();
    await once(child, "close");
  }
}

export const withDaemon = (env, use) =>
  withServer([...RECKON_COMMAND, "serve", "--port", "0"], env, join(env.RECKON_HOME, "reckon.sock"), use);

export const waitForTotals = (call) => waitUntil(async () => (await call("GET", "/health")).status === "ready", 50);

/** A list of sessions waits for the import's second stage. */
export const waitUntilReady = (call) => waitForTotals(call).then(() => call("GET", "/sessions?limit=1"));

export async function waitUntil(probe, everyMs = 2) {
  for (const deadline = Date.now() + 600_000; !(await probe()); await sleep(everyMs)) {
    if (Date.now() > deadline) throw new Error(`timed out waiting for: ${probe}`);
  }
}
