import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { PROJECT } from "../../../support/agents.ts";
import { createTestApplication } from "../../../support/application.ts";
import { simulateTurn } from "../../../support/history.ts";
import { runCliJson } from "../../../support/process.ts";

const startMeter = (app, request) => app.api.meter({ cwd: PROJECT, ...request });

const getOutputTokens = async (app, { id }) => (await app.api.task(id)).measured?.tokens.output;

describe("a meter", () => {
  test("started in mid-turn begins at the next request, and owns all of its last turn", async () => {
    const app = createTestApplication();
    const session = app.claude().prompt().tool("Bash", { command: "cat a.ts" }, { read: 5000, output: 1 });
    const task = await startMeter(app, { sessionId: session.id });
    expect(task).toMatchObject({ state: "running", route: null, estimate: null, expiresAt: null, measured: null });
    session.tool("Bash", { command: "echo x > b.ts" }, { output: 10 }).reply({ output: 10 });
    session.prompt().tool("Edit", { file_path: "c.ts" }, { output: 100, failed: true });
    await app.api.finish(task.id);
    session.reply({ output: 1000 }).turn({ output: 10_000 });
    expect(await app.api.task(task.id)).toMatchObject({
      ratio: null,
      measured: {
        tokens: { output: 1120 },
        turns: 2,
        toolCalls: 2,
        shellCommands: 1,
        filesChanged: ["b.ts"],
        contextStart: 5001,
      },
    });
  });

  test("takes the rest of a turn from the meter before it, but never from a routed task", async () => {
    const app = createTestApplication();
    const session = app.claude().fill(10_000);
    const first = await startMeter(app, { sessionId: session.id });
    session.prompt().tool("Bash", {}, { output: 1 });
    await app.api.finish(first.id);
    const second = await startMeter(app, { sessionId: session.id });
    session.reply({ output: 10 });
    await app.api.finish(second.id);

    const routed = await app.route({ sessions: [session.id] });
    await app.api.start(routed.taskId, { sessionId: session.id });
    session.prompt().tool("Bash", {}, { output: 100 });
    await app.api.finish(routed.taskId);
    const third = await startMeter(app, { sessionId: session.id });
    session.reply({ output: 100 }).turn({ output: 1000 });
    const tasks = [first, second, { id: routed.taskId }, third];
    expect(await Promise.all(tasks.map((task) => getOutputTokens(app, task)))).toEqual([1, 10, 200, 1000]);
  });

  test("with no session attaches to the first free session that makes a request in its project, one meter to each", async () => {
    const app = createTestApplication();
    const [old, idle] = [app.claude().turn({ output: 5 }), app.claude().turn({ output: 5 })];
    const [a, b] = [await startMeter(app), await startMeter(app)];
    const routed = await app.route({ relation: "isolated" });
    app.claude({ id: routed.sessionId }).turn({ output: 5 });
    app.claude({ cwd: "/srv/other" }).turn({ output: 5 });
    // Codex's files are read after Claude's, but it worked first.
    app.codex({ cwd: `${PROJECT}/api` }).turn({ output: 10 });
    old.turn({ output: 1 });
    expect([await getOutputTokens(app, a), await getOutputTokens(app, b)]).toEqual([10, 1]);
    expect((await app.api.task(a.id)).agent).toBe("codex");
    await expect(startMeter(app, { sessionId: old.id })).rejects.toMatchObject({ code: "conflict" });
    expect((await startMeter(app, { sessionId: idle.id })).sessionId).toBe(idle.id);
  });

  test("does not attach to a Codex session that a routed task has yet to name", async () => {
    const app = createTestApplication();
    const [waiting, routed] = [await startMeter(app), await app.route({ agent: "codex" })];
    const { id } = app.codex().turn();
    expect(await getOutputTokens(app, waiting)).toBeUndefined();
    expect((await app.api.start(routed.taskId, { sessionId: id })).measured.requests).toBe(1);
  });

  test("releases a turn that a routed task claims later", async () => {
    const app = createTestApplication();
    const routed = await app.route({ agent: "codex" });
    const session = app.codex().begin().record({ output: 1 });
    const joined = await startMeter(app, { sessionId: session.id });
    session.record({ output: 10 }).end();
    await app.api.finish(joined.id);
    await app.api.start(routed.taskId, { sessionId: session.id });
    expect([await getOutputTokens(app, { id: routed.taskId }), await getOutputTokens(app, joined)]).toEqual([
      11,
      undefined,
    ]);
  });

  test("never expires, adds no ratio, and does not make its session a route candidate", async () => {
    const app = createTestApplication();
    for (let i = 0; i < 5; i++) {
      const session = app.claude();
      const task = await startMeter(app, { sessionId: session.id, lane: "fix" });
      await app.pass(i === 0 ? 90 : 0);
      for (let turn = 0; turn < 4; turn++) simulateTurn(session, { requests: 2 });
      expect((await app.api.finish(task.id)).measured.requests).toBe(8);
    }
    const { estimates, rejected } = await app.route({ lane: "fix", dryRun: true });
    // Its twenty turns do stand in for tasks in the look-ahead, as any turns would.
    expect([estimates, rejected]).toMatchObject([
      { append: null, handoff: { ratio: null, lookahead: expect.any(Number) } },
      [],
    ]);
    expect((await app.api.tune()).tasksNeeded).toBe(20);
  });
});

test("a label sums three tasks of two agents", async () => {
  const app = createTestApplication();
  const label = "team/PROJ 12?";
  for (const session of [app.claude({ model: "claude-opus-5" }), app.codex(), app.claude({ model: "claude-opus-5" })]) {
    const { id } = await startMeter(app, { sessionId: session.id, label });
    session.turn({ input: 1000, read: 9000, output: 100 });
    await app.api.finish(id);
    app.skip(600);
  }
  await startMeter(app, { label: "other" });
  const total = await runCliJson(app.env, "meter", "stats", label);
  // At $5 a million for input: reads weigh 0.1 in both, and output 5 in one and 6 in the other.
  expect(total).toMatchObject({ requests: 3, turns: 3, cost: 2 * 2400 + 2500, usd: 0.0365, cache: { hitRatio: 0.9 } });
  expect(total.tasks.map(({ agent }) => agent)).toEqual(["claude", "codex", "claude"]);
  await expect(app.api.label("none")).rejects.toMatchObject({ code: "not_found" });
});

test("a task records the branch and commit that it began on", async () => {
  const app = createTestApplication();
  const runGit = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.test", ...args], {
      cwd: app.dir,
      encoding: "utf8",
    }).trim();
  const getGitState = async () => (await app.api.task((await app.route({ cwd: app.dir })).taskId)).git;
  expect(await getGitState()).toBeNull();
  runGit("init", "-qb", "trunk");
  expect(await getGitState()).toEqual({ branch: "trunk", commit: null });
  runGit("commit", "-q", "--allow-empty", "-m", "first");
  const commit = runGit("rev-parse", "HEAD");
  expect((await startMeter(app, { cwd: app.dir })).git).toEqual({ branch: "trunk", commit });
  runGit("checkout", "-q", "--detach");
  expect(await getGitState()).toEqual({ branch: null, commit });
});
