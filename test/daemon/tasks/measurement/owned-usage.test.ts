import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";
import { appendToFile } from "../../../support/files.ts";
import { routeAppend } from "../../../support/leases.ts";

describe("a task's ownership of requests", () => {
  test("excludes turns that begin outside the task's time range", async () => {
    const { app, session, taskId, isFree } = await routeAppend();
    expect(await app.api.task(taskId)).toMatchObject({ state: "routed", measured: null, missing: expect.any(String) });
    session.turn({ read: 10_000, write: 800, output: 200 });
    expect(await app.api.task(taskId)).toMatchObject({ state: "running", measured: { cost: 3000 }, ratio: null });
    session.turn({ read: 11_000, output: 180 });
    app.skip(3);
    const task = await app.api.finish(taskId);
    expect(task).toMatchObject({
      state: "measured",
      outcome: "done",
      estimate: { raw: 20_000 },
      ratio: 0.25,
      measured: { requests: 2, cost: 5000, usd: null, contextStart: 10_000, contextEnd: 11_180, lowerBound: false },
    });
    expect(task.measured.minutes).toBeCloseTo(3, 1);
    expect(await isFree()).toBe(true);
    session.turn({ input: 999 });
    expect(await app.api.finish(taskId, { outcome: "failed" })).toEqual(task);
  });

  test("includes a background subagent and its notification, which revise the record and the window", async () => {
    const { app, session, taskId, isFree } = await routeAppend();
    session.turn({ input: 500 });
    const subagent = session.subagent().prompt();
    expect((await app.api.finish(taskId)).measured.cost).toBe(1000);
    expect(await isFree()).toBe(false);

    subagent.reply({ input: 2500 });
    session.prompt("<task-notification>", { promptSource: "system" }).reply({ input: 500 });
    await app.sweep();
    expect((await app.api.tasks()).tasks).toMatchObject([{ ratio: 0.25, measured: { requests: 3, cost: 5000 } }]);
    expect(app.store.tasks.getWindow(["claude", "append", "default"])).toMatchObject([{ ratio: 0.25 }]);
    expect(await isFree()).toBe(true);
  });

  test("includes a subagent whose file was empty when first read", async () => {
    const { app, session, taskId } = await routeAppend();
    const subagent = session.turn().subagent();
    appendToFile(subagent.path, "");
    await app.sweep();
    subagent.turn();
    expect((await app.api.finish(taskId)).measured.requests).toBe(2);
  });

  test("excludes what a killed turn does after being idle for a lease length", async () => {
    const { app, session, taskId } = await routeAppend();
    session.prompt().reply({ stop: "tool_use" });
    await app.api.finish(taskId, { outcome: "failed" });
    app.skip(31);
    session.reply();
    await app.sweep();
    expect((await app.api.task(taskId)).measured.requests).toBe(1);
  });

  test("excludes an earlier turn's subagent, and a later slash command", async () => {
    const app = createTestApplication();
    const session = app.claude().prompt("earlier", { promptId: "p1" }).reply();
    const { taskId } = await app.route({ sessions: [] });
    await app.api.start(taskId, { sessionId: session.id });
    session.turn();
    session.subagent().prompt("nested", { promptId: "p1" }).reply();
    await app.api.finish(taskId);
    session.prompt("<command-name>/review</command-name>").reply();
    expect((await app.api.task(taskId)).measured.requests).toBe(1);
  });

  test("includes a session that is named later, but not turns that another task owns", async () => {
    const app = createTestApplication();
    const late = await app.route({ agent: "codex" });
    const session = app.codex().turn({ input: 1 });
    const between = await app.route({ agent: "codex", sessions: [session.id] });
    session.turn({ input: 10 });
    await expect(app.api.start(late.taskId, { sessionId: session.id })).rejects.toMatchObject({ status: 409 });
    await app.api.finish(between.taskId);
    session.begin().record({ input: 100 });
    const header = { source: { subagent: "review" }, parent_thread_id: session.id };
    app.codex({ header }).begin({ root_turn_id: session.turnId }).record({ input: 1000 }).end();
    await app.api.start(late.taskId, { sessionId: session.id });
    expect(await app.api.finish(late.taskId)).toMatchObject({
      route: "handoff",
      measured: { tokens: { input: 1101 } },
    });
    expect((await app.api.task(between.taskId)).measured.tokens.input).toBe(10);
  });

  test("is empty for a task with no turn, which is unmeasured with a reason", async () => {
    const app = createTestApplication();
    const { taskId } = await app.route({ agent: "codex" });
    const missing = "no session was named; give its id to start";
    const session = app.codex().turn();
    expect(await app.api.finish(taskId)).toMatchObject({ state: "unmeasured", measured: null, ratio: null, missing });
    session.turn();
    expect(await app.api.start(taskId, { sessionId: session.id })).toMatchObject({
      state: "measured",
      measured: { requests: 1 },
    });
  });
});
