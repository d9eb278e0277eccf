import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ClaudeSession, PROJECT } from "../support/agents.ts";
import { simulateTurn } from "../support/history.ts";
import { getAgentEnvironment, withFreshIds, writeFile } from "./corpus.ts";
import {
  computePercentiles,
  createBenchEnvironment,
  timeAction,
  WORK_DIRECTORY,
  waitForTotals,
  waitUntil,
  waitUntilReady,
  withDaemon,
  withServer,
} from "./harness.ts";

const ROUTES = 2000;

/** What any durable route must do: one request through Fastify, and one LMDB write that is on disk before the answer. */
const BARE_SERVER_SOURCE = `
  import { fastify } from "fastify";
  import { open } from "lmdb";
  const db = open({ path: process.env.HOME + "/bare", overlappingSync: false });
  let count = 0;
  const app = fastify().get("/health", () => ({}));
  app.post("/route", async ({ body }) => (db.putSync(++count, body), { count }));
  await app.listen({ path: process.env.HOME + "/bare.sock" });`;

function createCandidates(env) {
  return Array.from({ length: 8 }, (_, i) => {
    const session = new ClaudeSession(env, Date.now, { model: "claude-opus-5" });
    for (let turns = 0; turns < 4; turns++)
      simulateTurn(session, { requests: 3 + i + turns, start: 20_000 + 5000 * i });
    return session;
  });
}

/** One route's time. Its task is cancelled afterwards, so that all eight candidates are free for the next. */
async function timeRoute(call, request) {
  let answer = null;
  const ms = await timeAction(async () => {
    answer = await call("POST", "/route", request);
  });
  if (answer.taskId) await call("POST", `/tasks/${answer.taskId}/cancel`, {});
  return ms;
}

export async function benchmarkRoutes({ report }) {
  const directory = join(WORK_DIRECTORY, "routes");
  const template = new ClaudeSession(getAgentEnvironment(directory), Date.now, { model: "claude-opus-5" });
  for (let turns = 0; turns < 25; turns++) simulateTurn(template, { requests: 10, step: 300 });
  const text = readFileSync(template.path, "utf8");
  for (let copy = 1; copy < 2000; copy++) writeFile(withFreshIds(template.path, copy), withFreshIds(text, copy));
  const env = createBenchEnvironment(directory);
  const sessions = createCandidates(env);
  const request = { cwd: PROJECT, sessions: sessions.map(({ id }) => id) };
  const bareArgv = [process.execPath, "--input-type=module", "--eval", BARE_SERVER_SOURCE];

  await withDaemon(env, async (call) => {
    await waitUntilReady(call);
    const { requests } = await call("GET", "/usage");
    const [own, bare] = [[], []];
    await withServer(bareArgv, env, join(env.HOME, "bare.sock"), async (callBare) => {
      for (let i = 0; i < ROUTES * 1.5; i++) {
        own.push(await timeRoute(call, request));
        bare.push(await timeRoute(callBare, request));
      }
    });
    const [a, b] = [own, bare].map((times) => computePercentiles(times.slice(-ROUTES)));
    report(`route median, ${requests} requests stored, against a bare route`, a.p50, b.p50);
    report("route p99, against a bare route", a.p99, b.p99);

    const lags = [];
    for (let i = 0; i < 40; i++) {
      const session = sessions[i % sessions.length];
      const context = 50_000 + i;
      appendFileSync(session.path, session.line(session.replyFields({ read: context - 100 })));
      // A listing, unlike a route, reads no transcript for itself.
      lags.push(
        await timeAction(() =>
          waitUntil(async () => (await call("GET", "/sessions?limit=1")).sessions[0].context === context, 0),
        ),
      );
      await sleep(100);
    }
    report(
      "from an appended line to the API, median and worst",
      `${computePercentiles(lags).p50.toFixed(1)} ms, ${Math.max(...lags).toFixed(1)} ms`,
    );
  });
  rmSync(directory, { recursive: true });
}

export async function benchmarkBusyRoutes({ directory, report }) {
  const own = join(WORK_DIRECTORY, "candidates");
  const request = { cwd: PROJECT, sessions: createCandidates(getAgentEnvironment(own)).map(({ id }) => id) };
  const long = new ClaudeSession(getAgentEnvironment(own), Date.now, { cwd: "/srv/long", model: "claude-opus-5" });
  for (let turns = 0; turns < 10_000; turns++) simulateTurn(long, { step: 1 });
  const env = createBenchEnvironment(directory);
  env.CLAUDE_CONFIG_DIR += `,${getAgentEnvironment(own).CLAUDE_CONFIG_DIR}`;
  await withDaemon(env, async (call) => {
    async function timeRoutesDuring(work) {
      const times = [];
      const finished = work().then(() => true);
      while (!(await Promise.race([finished, sleep(5)]))) times.push(await timeRoute(call, request));
      return times;
    }
    const repeatCall = (path) => async () => {
      for (const endAt = performance.now() + 5000; performance.now() < endAt;) await call("GET", path);
    };
    await timeRoute(call, request);
    const workloads = {
      "the import's first stage": () => waitForTotals(call),
      "its second stage": () => waitUntilReady(call),
      "a backtest": repeatCall("/backtest"),
      optimize: repeatCall("/optimize"),
      "a report on a session of 100,000 requests": repeatCall(`/sessions/${long.id}/report`),
    };
    const results = await Array.fromAsync(Object.entries(workloads), async ([name, work]) => [
      name,
      await timeRoutesDuring(work),
    ]);
    const idle = computePercentiles(await timeRoutesDuring(() => sleep(10_000)));
    for (const [name, times] of results.filter(([, times]) => times.length > 0))
      report(`p99 of ${times.length} routes during ${name}, against idle`, computePercentiles(times).p99, idle.p99);
  });
  rmSync(own, { recursive: true });
}
