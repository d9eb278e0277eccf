import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";
import { listEvents } from "../../../support/task-events.ts";

describe("keeping warm", () => {
  const ping = { tokens: { cacheRead: 100_000 } };

  async function createWaitingSession() {
    const app = createTestApplication();
    const session = app.claude().fill(100_000);
    return { app, session, waited: await app.api.wait(session.id) };
  }

  test("a ping is due a minute before expiry, until a twelfth would cost more than the rewrite", async () => {
    const { app, session, waited } = await createWaitingSession();
    expect(waited).toMatchObject({
      state: "waiting",
      warm: true,
      coldReturn: { cost: 125_000 },
      wait: { advice: "wait" },
    });
    expect(Date.parse(waited.cacheExpiresAt) - Date.parse(waited.wait.pingDueAt)).toBe(60_000);
    for (let pings = 0; pings < 11; pings++) {
      await app.pass(3.5);
      expect(listEvents(app, "ping")).toHaveLength(pings);
      await app.pass(1);
      expect((await app.api.session(session.id)).wait).toMatchObject({ advice: "ping", pings });
      await app.api.ping(session.id, ping);
    }
    await app.pass(4.5);
    expect(await app.api.session(session.id)).toMatchObject({
      warm: true,
      wait: { advice: "stop", pingDueAt: null, pingCost: 110_000 },
    });
    expect(listEvents(app, "ping").map(({ type }) => type)).toEqual([...Array(11).fill("ping.due"), "ping.stop"]);
  });

  test("a missed ping ends the advice, and the session's next request ends the wait", async () => {
    const { app, session } = await createWaitingSession();
    await app.pass(5);
    expect((await app.api.session(session.id)).wait).toMatchObject({
      advice: "stop",
      reason: "the cache is cold already",
    });
    session.turn();
    expect(await app.api.session(session.id)).toMatchObject({ state: "idle", wait: null });
  });

  test("pings between tasks keep a route warm, count in usage, and are charged to the task that they served", async () => {
    const { app, session } = await createWaitingSession();
    await app.pass(4);
    const report = { ...ping, at: new Date(app.clock.now()).toISOString() };
    await app.api.ping(session.id, report);
    await app.api.ping(session.id, report);
    await app.restart({ downMinutes: 4 });
    const { taskId, estimates } = await app.route({ sessions: [session.id] });
    expect(estimates.append.raw).toBe(200_000);
    await app.api.start(taskId, { route: "append" });
    session.turn({ read: 100_000 });
    expect((await app.api.finish(taskId)).measured).toMatchObject({
      requests: 2,
      pings: 1,
      cost: 20_500,
      contextEnd: 100_100,
    });
    expect((await app.usage({ by: "session" })).groups).toMatchObject([{ key: session.id, requests: 3 }]);
  });

  test("a ping that is a turn in the transcript counts once, and keeps the wait going", async () => {
    const { app, session } = await createWaitingSession();
    await expect(app.api.ping(session.id)).rejects.toMatchObject({ message: expect.stringMatching(/^tokens: /) });
    for (const pings of [1, 2]) {
      await app.pass(4);
      session.turn({ read: 99_900 });
      await app.sweep();
      await app.pass(0.1);
      expect((await app.api.ping(session.id)).wait).toMatchObject({ advice: "wait", pings });
    }
    const { taskId } = await app.route({ sessions: [session.id] });
    await app.api.start(taskId, { route: "append" });
    session.turn();
    expect((await app.api.finish(taskId)).measured).toMatchObject({ requests: 3, pings: 2 });
    expect((await app.usage()).requests).toBe(4);
  });

  test("a ping that did not read the context is charged, but does not refresh the cache", async () => {
    const { app, session } = await createWaitingSession();
    await app.pass(4.5);
    await app.api.ping(session.id, { tokens: { input: 10 } });
    await app.api.ping(session.id, { ...ping, model: "claude-haiku-4-5" });
    await app.pass(1);
    expect(await app.api.session(session.id)).toMatchObject({ warm: false, wait: { pings: 2, advice: "stop" } });
  });

  test("pings from several waits are all charged, and a late repeat of one is not", async () => {
    const { app, session } = await createWaitingSession();
    const report = { ...ping, at: new Date(app.tick()).toISOString() };
    await app.api.ping(session.id, report);
    await app.api.endWait(session.id);
    await app.api.ping(session.id, ping);
    const { taskId } = await app.route({ sessions: [session.id] });
    await app.api.start(taskId, { route: "append" });
    session.turn();
    expect((await app.api.ping(session.id, report)).wait).toBeNull();
    expect((await app.api.finish(taskId)).measured).toMatchObject({ requests: 3, pings: 2 });
  });

  test("a wait begun in mid-turn outlasts that turn and holds the lease, and its logged pings are not training samples", async () => {
    const app = createTestApplication();
    const { taskId, sessionId } = await app.route();
    const session = app.claude({ id: sessionId }).prompt().reply({ write1h: 100_000, stop: "tool_use" });
    await app.api.wait(sessionId);
    session.tool("Bash", { command: "true" }, { read: 100_000 }).reply({ read: 100_000 });
    await app.sweep();
    await app.pass(59.5);
    expect(listEvents(app, "ping")).toMatchObject([{ type: "ping.due", taskId }]);
    session.turn({ read: 100_000 });
    await app.api.ping(sessionId);
    await app.api.ping(sessionId);
    expect((await app.api.finish(taskId)).measured).toMatchObject({ requests: 4, pings: 1 });
    expect(app.store.tasks.get(1)).toMatchObject({ expiredAt: null, observation: { shape: { requests: 3 } } });
  });

  test("a ping during a task is that task's, and keeps its lease", async () => {
    const app = createTestApplication();
    const { taskId, sessionId } = await app.route();
    app.claude({ id: sessionId }).turn({ write1h: 100_000 });
    await app.pass(25);
    await app.api.ping(sessionId, ping);
    await app.pass(25);
    expect(await app.api.task(taskId)).toMatchObject({ state: "running", measured: { pings: 1, cost: 210_500 } });
  });
});
