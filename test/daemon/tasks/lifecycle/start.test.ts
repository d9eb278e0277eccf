import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";
import { routeAppend } from "../../../support/leases.ts";

describe("start", () => {
  test("with the other route takes that route's estimate, and frees the advised session", async () => {
    const { app, taskId, isFree } = await routeAppend({ relation: "unrelated" });
    const task = await app.api.start(taskId, { route: "handoff" });
    expect(task).toMatchObject({
      state: "running",
      route: "handoff",
      advisedRoute: "append",
      estimate: { raw: 65_000 },
    });
    expect(await isFree()).toBe(true);
    app.claude({ id: task.sessions[0] }).turn({ input: 12_500 });
    expect((await app.api.finish(taskId)).ratio).toBe(0.2);
    expect(app.store.tasks.getWindow(["claude", "handoff", null])).toHaveLength(1);
  });

  test("with a handoff that was not advised pays for a note only if one is written", async () => {
    for (const [writesNote, requests, raw] of [
      [true, 2, 111_000],
      [false, 1, 65_000],
    ]) {
      const app = createTestApplication();
      const [light, latest] = [app.claude().fill(10_000), app.claude().fill(130_000)];
      const { taskId } = await app.route({ sessions: [light.id, latest.id] });
      const { sessions } = await app.api.start(taskId, { route: "handoff" });
      if (writesNote) latest.turn();
      app.claude({ id: sessions[0] }).turn();
      expect(await app.api.finish(taskId)).toMatchObject({ measured: { requests }, estimate: { raw } });
      expect(app.store.tasks.getSessionAttributes(latest.id).handedOff).toBe(writesNote);
    }
  });

  test("can append where a handoff was advised", async () => {
    const app = createTestApplication();
    const heavy = app.claude().fill(130_000);
    const { taskId } = await app.route({ sessions: [heavy.id] });
    heavy.turn({ input: 129_500 });
    await app.api.start(taskId, { sessionId: heavy.id, route: "append" });
    const task = { route: "append", sessions: [heavy.id], fromSessionId: null, estimate: { raw: 260_000 }, ratio: 0.5 };
    expect(await app.api.finish(taskId)).toMatchObject(task);
  });

  test("with another session estimates that one as it stood at the route", async () => {
    const { app, taskId, isFree } = await routeAppend();
    const other = app.claude();
    app.skip(-1);
    other.fill(40_000);
    app.skip(1);
    other.turn({ read: 70_000 });
    const task = { route: "append", sessions: [other.id], estimate: { raw: 80_000 }, measured: { requests: 1 } };
    expect(await app.api.start(taskId, { sessionId: other.id })).toMatchObject(task);
    expect(await isFree()).toBe(true);
  });

  test("adds the session to a task that is in progress", async () => {
    const { app, session, taskId } = await routeAppend();
    session.turn();
    const cleared = app.claude().turn();
    await app.api.start(taskId, { sessionId: cleared.id });
    expect(await app.api.finish(taskId)).toMatchObject({
      route: "append",
      sessions: [session.id, cleared.id],
      measured: { requests: 2 },
    });
    await expect(app.api.start(taskId)).rejects.toMatchObject({ code: "conflict" });
  });
});
