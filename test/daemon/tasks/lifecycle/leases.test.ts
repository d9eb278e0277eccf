import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";
import { routeAppend } from "../../../support/leases.ts";

describe("a lease", () => {
  test("is released by cancel", async () => {
    const { app, taskId, isFree } = await routeAppend();
    expect(await isFree()).toBe(false);
    expect(await app.api.cancel(taskId)).toMatchObject({ state: "unmeasured", outcome: "abandoned" });
    expect(await isFree()).toBe(true);
  });

  test("is kept by activity and by renew, then expires; the task keeps its cost and takes a late finish", async () => {
    const { app, session, taskId, isFree } = await routeAppend();
    const getState = async () => (await app.api.tasks()).tasks[0].state;
    await app.pass(20);
    session.turn({ input: 500 });
    await app.pass(20);
    await app.api.renew(taskId);
    await app.pass(29);
    expect(await getState()).toBe("running");
    await app.pass(1.5);
    expect(await app.api.task(taskId)).toMatchObject({ state: "expired", ratio: null, measured: { cost: 1000 } });
    expect(await isFree()).toBe(true);
    expect(app.store.tasks.getWindow(["claude", "append", null])).toEqual([]);
    await expect(app.api.renew(taskId)).rejects.toMatchObject({ code: "conflict" });

    session.turn({ input: 1500 });
    const next = await app.route({ sessions: [session.id] });
    session.turn({ input: 9500 });
    expect(await app.api.finish(taskId)).toMatchObject({ state: "measured", measured: { cost: 3000 } });
    expect((await app.api.finish(next.taskId)).measured.cost).toBe(10_000);
  });

  test("that expired long ago gives its task none of the later requests", async () => {
    const { app, session, taskId } = await routeAppend();
    session.turn();
    await app.pass(61);
    session.turn();
    expect((await app.api.finish(taskId)).measured.requests).toBe(1);
  });

  test("that expired is retaken by a repeated idempotency key, unless another task holds the session", async () => {
    const { app, session, isFree } = await routeAppend({ idempotencyKey: "k" });
    const repeatRoute = () => app.route({ sessions: [session.id], idempotencyKey: "k" });
    await app.pass(31);
    const other = await app.route({ sessions: [session.id] });
    await expect(repeatRoute()).rejects.toMatchObject({ code: "conflict" });
    await app.api.cancel(other.taskId);
    expect((await repeatRoute()).sessionId).toBe(session.id);
    expect(await isFree()).toBe(false);
  });

  test("does not expire while the daemon is down or the machine is suspended", async () => {
    const { app, taskId } = await routeAppend();
    await app.pass(10);
    await app.restart({ downMinutes: 600 });
    await app.pass(10);
    app.skip(600);
    await app.pass(9);
    expect((await app.api.task(taskId)).state).toBe("routed");
    await app.pass(2);
    expect((await app.api.task(taskId)).state).toBe("expired");
  });

  test("taken with no daemon expires by the wall clock", async () => {
    const app = createTestApplication();
    await app.restart({ serving: false });
    const { taskId } = await app.route();
    await app.restart({ serving: false, downMinutes: 31 });
    expect((await app.api.task(taskId)).state).toBe("expired");
  });
});
