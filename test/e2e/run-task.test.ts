import { spawn } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Reckon } from "../../client/index.ts";
import { ClaudeSession, CodexSession, PROJECT } from "../support/agents.ts";
import { appendToFile } from "../support/files.ts";
import { CLI_PATH, runCli, runCliJson, spawnDaemon, waitUntil } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

async function createClient({ hasDaemon = true } = {}) {
  const { env } = createScratchEnvironment();
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  if (hasDaemon) await spawnDaemon(env);
  const client = new Reckon({ routeTimeoutMs: 10_000 });
  onTestFinished(() => client.close());
  return { env, client };
}

/** Each request costs $0.50. */
const createSpendingAgent =
  (env, maxRequests) =>
  async ({ sessionId, signal }) => {
    await sleep(5);
    const session = new ClaudeSession(env, Date.now, { id: sessionId, model: "claude-opus-4-8" }).prompt();
    for (let index = 0; index < maxRequests; index++) {
      session.tool("Bash", { command: "ls" }, { read: 0, input: 100, output: 19_980 });
      await sleep(150, null, { signal });
    }
    return { text: "", failureReason: "tests fail" };
  };

test.each([true, false])("a label's budget holds across retries (daemon: %s)", async (hasDaemon) => {
  const { env, client } = await createClient({ hasDaemon });
  const options = { prompt: "go", cwd: PROJECT, label: "A-1", labelBudget: { usd: 1.2 } };
  expect(await client.runTask({ ...options, runAgent: createSpendingAgent(env, 2) })).toMatchObject({
    outcome: "failed",
    usd: 1,
    stoppedBy: null,
  });
  const stopped = await client.runTask({ ...options, runAgent: createSpendingAgent(env, 100) });
  expect(stopped).toMatchObject({ outcome: "abandoned", stoppedBy: "budget", task: { route: "append" } });
  expect(stopped.usd).toBeLessThan(25);
  const runAgent = vi.fn();
  expect((await client.runTask({ ...options, runAgent })).stoppedBy).toBe("budget");
  expect(runAgent).not.toHaveBeenCalled();
  expect((await runCli(env, "meter", "stats", "A-1")).stdout).toContain("failed: tests fail");
});

test("a task runs unrouted if a remote daemon is down", async () => {
  const { env } = await createClient({ hasDaemon: false });
  const client = new Reckon({ socket: join(env.HOME, "absent.sock") });
  expect(await client.runTask({ prompt: "go", runAgent: async () => ({ text: "done" }) })).toEqual({
    text: "done",
    outcome: "done",
    usd: null,
    stoppedBy: null,
    task: null,
  });
});

test("a signal stops the agent, and an exception still finishes the task", async () => {
  const { env, client } = await createClient();
  const options = { prompt: "go", cwd: PROJECT };
  expect(
    (await client.runTask({ ...options, signal: AbortSignal.timeout(500), runAgent: createSpendingAgent(env, 100) }))
      .stoppedBy,
  ).toBe("signal");
  await expect(client.runTask({ ...options, runAgent: () => Promise.reject(new Error("broken")) })).rejects.toThrow(
    "broken",
  );
  expect((await client.tasks()).tasks.map(({ outcome }) => outcome)).toEqual(["failed", "abandoned"]);
});

test("reported usage is marked and teaches nothing, a finished key does not run again, and meta filters tasks", async () => {
  const { client } = await createClient();
  const usage = { model: "claude-opus-4-8", tokens: { input: 1_000_000 }, requests: 7 };
  const runAgent = vi.fn(async () => ({ text: "ok", usage }));
  const options = { prompt: "go", cwd: PROJECT, meta: { worker: "a=1" }, idempotencyKey: "k", runAgent };
  for (const _ of [1, 2])
    expect(await client.runTask(options)).toMatchObject({
      usd: 5,
      task: { ratio: null, measured: { reported: true, requests: 7 } },
    });
  expect(runAgent).toHaveBeenCalledOnce();
  expect((await client.tasks({ meta: "worker=a=1" })).tasks).toHaveLength(1);
  expect((await client.tasks({ meta: "worker=b" })).tasks).toEqual([]);
  await expect(client.route({ cwd: PROJECT, meta: { toJSON: "a" } })).rejects.toMatchObject({ code: "invalid" });
  expect((await client.usage()).requests).toBe(0);
});

test("a run in another session than the routed one fails, and is measured there", async () => {
  const { env, client } = await createClient();
  async function runAgent({ onSession }) {
    await sleep(5);
    onSession(new CodexSession(env, Date.now).turn().id);
    return { text: "ok" };
  }
  const options = { prompt: "go", cwd: PROJECT, agent: "codex", runAgent };
  expect((await client.runTask(options)).outcome).toBe("done");
  expect((await client.runTask(options)).task).toMatchObject({
    outcome: "failed",
    failureReason: expect.stringContaining("not the routed one"),
    measured: { requests: 1 },
  });
  await expect(client.runTask({ prompt: "go", flags: ["--continue"] })).rejects.toThrow(
    "--continue would override the route",
  );
});

test("a killed runner takes its agent with it, and holds a short lease", async () => {
  const { env, client } = await createClient();
  const [agentPath, statePath] = [join(env.HOME, "bin/claude"), join(env.HOME, "state")];
  appendToFile(
    agentPath,
    `#!/bin/sh\ntrap 'echo stopped >"${statePath}"; exit' TERM\n: >"${statePath}"\nfor _ in $(seq 200); do sleep 0.1; done\n`,
  );
  chmodSync(agentPath, 0o755);
  const runner = spawn(process.execPath, [CLI_PATH, "run", "go"], {
    cwd: env.HOME,
    env: { ...env, PATH: `${env.HOME}/bin:${env.PATH}` },
    stdio: "ignore",
  });
  await waitUntil(() => existsSync(statePath));
  await sleep(200);
  runner.kill("SIGKILL");
  await waitUntil(() => readFileSync(statePath, "utf8") === "stopped\n");
  expect(Date.parse((await client.tasks()).tasks[0].expiresAt) - Date.now()).toBeLessThan(21_000);
});

test("a repeated key waits for the runner that is still alive", async () => {
  const { env, client } = await createClient();
  const runAgent = vi.fn(createSpendingAgent(env, 8));
  const options = { prompt: "go", cwd: PROJECT, idempotencyKey: "k", runAgent };
  const results = await Promise.all([client.runTask(options), sleep(400).then(() => client.runTask(options))]);
  expect(runAgent).toHaveBeenCalledOnce();
  expect(results.map(({ usd, stoppedBy }) => [usd, stoppedBy])).toEqual([
    [4, null],
    [4, null],
  ]);
});

test("a note that throws is skipped, an empty failure reason fails the task, and an unpriced budget stops it", async () => {
  const { env, client } = await createClient();
  const options = { prompt: "go", cwd: PROJECT };
  await client.runTask({ ...options, runAgent: createSpendingAgent(env, 1) });
  const failNote = async ({ purpose }) =>
    purpose === "note" ? Promise.reject(new Error("broken")) : { text: "", failureReason: "" };
  expect((await client.runTask({ ...options, fresh: true, runAgent: failNote })).task).toMatchObject({
    outcome: "failed",
    failureReason: "the agent failed",
  });
  async function runUnpriced({ sessionId, signal }) {
    await sleep(5);
    new ClaudeSession(env, Date.now, { id: sessionId }).turn();
    await sleep(10_000, null, { signal });
  }
  const { task } = await client.runTask({
    ...options,
    relation: "isolated",
    budget: { usd: 1 },
    runAgent: runUnpriced,
  });
  expect(task.failureReason).toContain("has no price");
});

test("a dollar budget refuses a named or resumed unpriced model before launch, and allows an alias", async () => {
  const { env, client } = await createClient();
  const runAgent = vi.fn(async ({ sessionId }) => {
    await sleep(5);
    new ClaudeSession(env, Date.now, { id: sessionId, model: "private-1" }).turn();
    return { text: "ok" };
  });
  const options = { prompt: "go", cwd: PROJECT, label: "A-1", runAgent };
  const refusal = /private-1 has no price.*reckon settings 'prices=/;
  await expect(client.runTask({ ...options, model: "private-1", budget: { usd: 1 } })).rejects.toThrow(refusal);
  await expect(
    client.runTask({ ...options, flags: ["--model", "private-1"], labelBudget: { usd: 1 } }),
  ).rejects.toThrow(refusal);
  expect([runAgent.mock.calls, (await client.tasks()).tasks]).toEqual([[], []]);

  expect((await client.runTask({ ...options, budget: { cost: 1e6 } })).outcome).toBe("done");
  await expect(client.runTask({ ...options, budget: { usd: 1 } })).rejects.toThrow(refusal);
  await client.patchSettings({ prices: { "private-1": { input: 1 } } });
  for (const model of ["private-1", "opus", "sonnet[1m]", "flash-lite"])
    expect((await client.runTask({ ...options, model, relation: "isolated", budget: { usd: 1 } })).outcome, model).toBe(
      "done",
    );
});

test("a missing executable or cwd is an error that opens no task", async () => {
  const { env } = createScratchEnvironment();
  expect(await runCli({ ...env, PATH: env.HOME }, "run", "go")).toMatchObject({
    status: 1,
    stderr: 'reckon: "claude" is not on your PATH; install Claude Code, or add its directory to PATH\n',
  });
  expect(await runCli(env, "run", "go", "--cwd", "absent")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no such directory"),
  });
  expect((await runCliJson(env, "tasks")).tasks).toEqual([]);
});
