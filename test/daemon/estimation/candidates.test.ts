import { renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

const UUID = /^[\da-f-]{36}$/;

describe("candidates", () => {
  test("each rejection has its cause", async () => {
    const app = createTestApplication();
    const leased = app.claude().fill(10_000);
    const { taskId } = await app.route({ sessions: [leased.id] });
    const parent = app.claude().fill(10_000);
    parent.subagent().prompt();
    const deleted = app.claude().fill(10_000);
    const all = [
      leased,
      app.claude().fill(10_000).prompt(),
      parent,
      deleted,
      { id: "nobody" },
      app.codex().turn(),
      app.claude().fill(120_000),
    ];
    await app.sweep();
    rmSync(deleted.path);
    const answer = await app.route({ sessions: all.map(({ id }) => id) });
    expect(answer.rejected.map(({ why }) => why)).toEqual([
      `busy: leased to task ${taskId}`,
      "busy: a turn is under way",
      "busy: a subagent is still running",
      "unknown: its transcript is no longer on disk",
      "unknown: no transcript has this id",
      "another agent: this is a codex session",
      "context 120,000 is at or past appendLimit (120,000)",
    ]);
    // A full session can still write the note.
    expect(answer).toMatchObject({ route: "handoff", basis: "forced", fromSessionId: all[6].id, needsNote: true });
    expect(answer.sessionId).toMatch(UUID);
  });

  test("85% of a known window is a limit too, and a Codex handoff names no session", async () => {
    const app = createTestApplication();
    const session = app.codex().begin({ model_context_window: 100_000 }).record({ input: 84_900 }).end();
    expect(await app.route({ agent: "codex", sessions: [session.id] })).toMatchObject({
      sessionId: null,
      rejected: [{ why: "context 85,000 is at or past 85% of its window (100,000)" }],
    });
  });

  test("a killed agent's turn ends after being idle for a lease length", async () => {
    const app = createTestApplication();
    const sessions = [app.claude().fill(5000).prompt().id];
    await app.pass(29);
    expect((await app.route({ sessions, dryRun: true })).route).toBe("handoff");
    await app.pass(1);
    expect((await app.route({ sessions, dryRun: true })).route).toBe("append");
  });

  test("a subagent has ended once its parent has its report, and a turn at a synthetic reply", async () => {
    const app = createTestApplication();
    const session = app.claude().fill(5000).prompt();
    const { agentId } = session.subagent().prompt().tool("Read", { file_path: "a" });
    const content = [{ type: "tool_result", tool_use_id: "toolu_1", content: "report" }];
    session.write({ type: "user", message: { content }, toolUseResult: { status: "completed", agentId } });
    session.reply({ model: "<synthetic>" });
    expect((await app.route({ sessions: [session.id] })).route).toBe("append");
  });

  test("a turn ends when Claude Code writes its total on exit", async () => {
    const app = createTestApplication();
    const session = app.claude().fill(5000).prompt().write({ type: "cost-state" });
    expect((await app.route({ sessions: [session.id] })).route).toBe("append");
  });

  test("a session that has just moved is still a candidate", async () => {
    const app = createTestApplication();
    const { taskId, sessionId } = await app.route();
    const { path } = app.claude({ id: sessionId }).fill(5000);
    await app.api.finish(taskId);
    renameSync(dirname(path), `${dirname(path)}-moved`);
    expect((await app.route()).sessionId).toBe(sessionId);
  });

  test("the smallest session takes the task, and the latest writes the note", async () => {
    const app = createTestApplication();
    const [light, latest] = [app.claude().fill(60_000), app.claude().fill(90_000)];
    const sessions = [latest.id, light.id];
    const answer = await app.route({ sessions, dryRun: true });
    expect(answer).toMatchObject({
      route: "handoff",
      fromSessionId: latest.id,
      estimates: { append: { raw: 120_000 } },
    });
  });

  test("with none named, only sessions that routes created here count, until they are handed off from", async () => {
    const app = createTestApplication();
    const personal = app.claude().fill(5000);
    await app.sweep();
    const runTask = async (request, context) => {
      const answer = await app.route(request);
      app.claude({ id: answer.sessionId, cwd: request.cwd?.replace(/\/$/, "") }).fill(context);
      await app.api.finish(answer.taskId);
      return answer;
    };
    const first = await runTask({}, 20_000);
    expect(first).toMatchObject({ route: "handoff", needsNote: false, basis: "forced" });
    await runTask({ relation: "isolated" }, 1000);
    await runTask({ cwd: "/srv/other" }, 1000);
    expect(await runTask({ cwd: "/srv/shop/" }, 110_000)).toMatchObject({
      route: "append",
      sessionId: first.sessionId,
    });
    const third = await runTask({}, 30_000);
    expect(third).toMatchObject({ route: "handoff", fromSessionId: first.sessionId });
    expect(await app.route({ dryRun: true })).toMatchObject({ sessionId: third.sessionId, rejected: [] });
    expect(await app.route({ dryRun: true, discover: true })).toMatchObject({ sessionId: personal.id });
  });

  test("discover finds a session that nothing has read yet", async () => {
    const app = createTestApplication();
    for (const [agent, session] of [
      ["claude", app.claude().fill(5000)],
      ["codex", app.codex().turn()],
    ]) {
      expect(await app.route({ agent, discover: true })).toMatchObject({ route: "append", sessionId: session.id });
    }
  });

  test("a different label makes a task unrelated, unless the caller says otherwise", async () => {
    const app = createTestApplication();
    const { taskId, sessionId } = await app.route({ label: "A-1" });
    app.claude({ id: sessionId }).fill(100_000);
    await app.api.finish(taskId);
    const needsNote = async (request) => (await app.route({ ...request, dryRun: true })).needsNote;
    expect(await needsNote({ label: "A-1" })).toBe(true);
    expect(await needsNote({ label: "B-2" })).toBe(false);
    expect(await needsNote({ label: "B-2", relation: "related" })).toBe(true);
  });
});
