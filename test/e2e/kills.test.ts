import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { createSeededRandom } from "../../daemon/base/statistics.ts";
import { generateTranscripts, listTranscripts } from "../bench/corpus.ts";
import { ClaudeSession, PROJECT, writeBacklog } from "../support/agents.ts";
import { createLowLimitApplication } from "../support/orchestrator.ts";
import { CLI_PATH, runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

const timeout = 300_000;

/** Repeats `work` against a new daemon, until that is killed within `ms`. */
async function killDaemonDuring(env, ms, work) {
  const daemon = await spawnDaemon(env, { until: "listening" });
  const killed = sleep(ms).then(() => daemon.stop("SIGKILL"));
  try {
    for (;;) await work(daemon.client);
  } catch (error) {
    if (error.code !== "unreachable") throw error;
  }
  await killed;
}

test("killed 40 times while starting and importing, it counts every request once", { timeout }, async () => {
  const { env } = createScratchEnvironment();
  const next = createSeededRandom(1);
  let requests = 0;
  for (let kill = 0; kill < 40; kill++) {
    if (kill % 8 === 0) requests += writeBacklog(env, 100).requests;
    if (kill % 4 === 0) {
      const child = spawn(process.execPath, [CLI_PATH, "serve", "--port", "0"], { env, stdio: "ignore" });
      await sleep(next() * 600);
      child.kill("SIGKILL");
      await once(child, "close");
    } else await killDaemonDuring(env, next() * 500, (client) => client.health().then(() => sleep(20)));
  }
  expect(await runCliJson(env, "usage")).toMatchObject({ requests, tokens: { cacheRead: requests * 1000 } });
});

test("killed 16 times in either stage while files grow, it reports what a one-stage import does", {
  timeout,
}, async () => {
  const { env, dir } = createScratchEnvironment();
  const next = createSeededRandom(4);
  // Each file is several commits long.
  generateTranscripts(dir, 6, { turnCount: 250 });
  const files = (await listTranscripts(dir)).map((path) => ({ path, bytes: readFileSync(path) }));
  const readReports = (home) =>
    Array.fromAsync(["breakdown", "carry", "batching", "cache"], async (name) => {
      const { regime, ...report } = await runCliJson({ ...env, RECKON_HOME: home }, "report", name);
      // Sums in another order differ in their last digits.
      return JSON.parse(JSON.stringify(report), (_, value) => (typeof value === "number" ? Math.fround(value) : value));
    });
  const startedAt = performance.now();
  await runCliJson({ ...env, RECKON_HOME: join(dir, "one-stage") }, "sessions");
  const importMs = performance.now() - startedAt;
  const expected = await readReports(join(dir, "one-stage"));

  const getLength = ({ bytes }, step) => Math.floor(bytes.length * Math.min(1, 0.84 + step / 100));
  for (const file of files) truncateSync(file.path, getLength(file, 0));
  for (let kill = 0; kill < 16; kill++) {
    const command = kill < 3 || kill % 4 === 0 ? "usage" : "sessions";
    const child = spawn(process.execPath, [CLI_PATH, command], { env, stdio: "ignore" });
    const closed = once(child, "close");
    await sleep((0.15 + 0.35 * next()) * importMs);
    child.kill("SIGKILL");
    await closed;
    for (const file of files)
      appendFileSync(
        file.path,
        file.bytes.subarray(getLength(file, kill), kill === 15 ? undefined : getLength(file, kill + 1)),
      );
  }
  expect(await readReports(env.RECKON_HOME)).toEqual(expected);
});

test("killed 30 times while routing, it keeps every task that it acknowledged, once", { timeout }, async () => {
  const { env } = createScratchEnvironment();
  const next = createSeededRandom(2);
  // A caller retries whichever step the kill cut off.
  const tasks = [{}];
  async function runStep(client) {
    const task = tasks.at(-1);
    if (!task.id) {
      const answer = await client.route({ cwd: PROJECT, sessions: [], idempotencyKey: `k${tasks.length}` });
      task.id = answer.taskId;
      await sleep(2);
      new ClaudeSession(env, Date.now, { id: answer.sessionId }).turn({ output: tasks.length });
    }
    await client.finish(task.id);
    tasks.push({});
  }
  for (let kill = 0; kill < 30; kill++) await killDaemonDuring(env, next() * 150, runStep);

  const { client } = await spawnDaemon(env);
  await runStep(client);
  const stored = (await client.tasks({ limit: 1000 })).tasks.reverse();
  expect(stored.map(({ id, measured }) => [id, measured?.tokens.output])).toEqual(
    tasks.slice(0, -1).map(({ id }, index) => [id, index + 1]),
  );
  expect((await client.usage()).requests).toBe(stored.length);
});

test("killed 30 times while tuning, the settings, the log and the changes agree", { timeout }, async () => {
  const { app } = await createLowLimitApplication();
  const next = createSeededRandom(3);
  const states = new Set();
  for (let kill = 0; kill < 30; kill++) {
    const env = { ...app.env, RECKON_HOME: join(app.dir, `copy-${kill}`) };
    cpSync(app.env.RECKON_HOME, env.RECKON_HOME, { recursive: true });
    const daemon = await spawnDaemon(env);
    // A dry run shows how long the real one will take on this machine, so that the kill falls around its writes.
    const started = performance.now();
    await daemon.client.tune({ dryRun: true });
    const killed = sleep((performance.now() - started) * next() + 20 * next()).then(() => daemon.stop("SIGKILL"));
    const acknowledged = ["none"];
    await daemon.client
      .tune()
      .then(({ change }) => acknowledged.push(change.state) && daemon.client.rollback(change.id))
      .then(({ state }) => acknowledged.push(state))
      .catch((error) => expect(error.code).toBe("unreachable"));
    await killed;

    const [change] = (await runCliJson(env, "changes")).changes;
    const state = change?.state ?? "none";
    expect(["none", "trial", "rolledBack"].indexOf(state)).toBeGreaterThanOrEqual(acknowledged.length - 1);
    const readHomeFile = (name) => readFileSync(join(env.RECKON_HOME, name), "utf8");
    expect(JSON.parse(readHomeFile("settings.json"))).toEqual({
      appendLimit: state === "trial" ? change.after : 35_000,
    });
    if (change) expect(readHomeFile("tune.log")).toBe(`${change.log.join("\n")}\n`);
    states.add(state);
  }
  expect(states.size).toBeGreaterThan(1);
});
