import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";
import { listEvents } from "../../../support/task-events.ts";

const listAdviceKinds = async (app, taskId) => (await app.api.task(taskId)).advice.map(({ kind }) => kind);

describe("a running task", () => {
  test("is advised to hand off at the limit, and does so as one task", async () => {
    const app = createTestApplication();
    const { taskId, sessionId } = await app.route();
    await expect(app.api.handoff(taskId)).rejects.toMatchObject({ code: "conflict" });
    const old = app.claude({ id: sessionId }).turn({ read: 249_899 });
    expect(await listAdviceKinds(app, taskId)).toEqual([]);
    old.turn({ read: 249_900 }).turn({ read: 250_000 });
    expect(await listAdviceKinds(app, taskId)).toEqual(["handoff"]);
    expect(listEvents(app, "advice")).toMatchObject([{ type: "advice.handoff", taskId, sessionId }]);

    const moved = await app.api.handoff(taskId);
    expect(moved).toMatchObject({
      state: "running",
      advice: [],
      fromSessionId: old.id,
      sessions: [old.id, moved.sessionId],
    });
    expect((await app.api.handoff(taskId)).sessionId).toBe(moved.sessionId);
    old.turn({ read: 250_000, output: 4000 });
    expect((await app.api.session(old.id)).taskId).toBe(taskId);
    app.claude({ id: moved.sessionId }).fill(25_000);
    old.turn();
    expect(await app.api.finish(taskId)).toMatchObject({
      route: "handoff",
      measured: { requests: 5, contextEnd: 25_000 },
    });
    expect(await app.route({ dryRun: true })).toMatchObject({ sessionId: moved.sessionId, rejected: [] });
  });

  test("in Codex is advised at 85% of its window, and names its new session afterwards", async () => {
    const app = createTestApplication();
    const { taskId } = await app.route({ agent: "codex" });
    const old = app.codex().turn({ input: 219_540 });
    expect((await app.api.start(taskId, { sessionId: old.id })).advice[0].message).toContain(
      "85% of its window (219,640)",
    );
    expect((await app.api.handoff(taskId)).sessionId).toBeNull();
    const fresh = app.codex().turn();
    await app.api.start(taskId, { sessionId: fresh.id });
    expect(await app.api.finish(taskId)).toMatchObject({ sessions: [old.id, fresh.id], measured: { requests: 2 } });
  });

  test.each([
    [{ cost: 10_000 }, "claude-opus-5", [], ["budget"]],
    [{ usd: 0.05 }, "claude-opus-5", [], ["budget"]],
    [{ usd: 0.05 }, "mystery", ["unpriced"], ["unpriced"]],
  ])("gets one advice when it passes a budget of %j on %s", async (budget, model, within, past) => {
    const app = createTestApplication();
    const { taskId, sessionId } = await app.route({ budget });
    const session = app.claude({ id: sessionId, model }).turn({ input: 9500 });
    expect(await listAdviceKinds(app, taskId)).toEqual(within);
    expect([
      await listAdviceKinds(app, session.turn() && taskId),
      await listAdviceKinds(app, session.turn() && taskId),
    ]).toEqual([past, past]);
    expect(listEvents(app, "advice")).toHaveLength(1);
  });

  test("gets runaway advice past its own lane's p90", async () => {
    const app = createTestApplication();
    const spendTokens = async (lane, cost) => {
      const { taskId, sessionId } = await app.route({ lane, sessions: [] });
      app.claude({ id: sessionId }).turn({ input: cost - 500 });
      return taskId;
    };
    for (let i = 1; i <= 11; i++) await app.api.finish(await spendTokens("small", i * 1000));
    expect(await listAdviceKinds(app, await spendTokens("small", 10_000))).toEqual([]);
    expect(await listAdviceKinds(app, await spendTokens("small", 10_001))).toEqual(["runaway"]);
    expect(await listAdviceKinds(app, await spendTokens("big", 50_000))).toEqual([]);
  });
});
