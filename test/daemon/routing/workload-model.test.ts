import { describe, expect, test } from "vitest";
import { PROJECT } from "../../support/agents.ts";
import { createTestApplication } from "../../support/application.ts";
import { simulateHistory, simulateTurn } from "../../support/history.ts";

const getWorkloadModel = (app, lane = "default") =>
  app.application
    .getContext()
    .workloadModels.getOrFitEstimator(app.application.getContext(), { agent: "claude", cwd: PROJECT, lane })
    .workloadModel;

describe("the workload model", () => {
  test("replaces a task's turns by the task, and uses a lane's own window from 20 samples", async () => {
    const app = createTestApplication();
    await simulateHistory(app, { sessions: 4, turns: 5 });
    for (let i = 1; i <= 20; i++) {
      const { taskId, sessionId } = await app.route({ lane: "small", sessions: [] });
      simulateTurn(simulateTurn(app.claude({ id: sessionId }), { requests: 1 }), { requests: 1 });
      await app.api.finish(taskId);
      expect(getWorkloadModel(app, "small")).toMatchObject(
        i < 20 ? { source: "project", samples: 20 + i } : { source: "lane", samples: 20 },
      );
    }
    expect(getWorkloadModel(app, "small").shapes.unrelated[0]).toMatchObject({
      requests: 2,
      growth: 1100,
      output: 200,
    });
    expect(getWorkloadModel(app, "other")).toMatchObject({ source: "project", samples: 20 });
  });

  test("estimates a fresh session's start, the note and the re-reading", async () => {
    const app = createTestApplication();
    let session = simulateTurn(app.claude(), { start: 30_000 });
    for (let i = 0; i < 40; i++) {
      const { taskId } = await app.route({ sessions: [session.id] });
      if (i % 2 === 0) {
        await app.api.start(taskId, { route: "append", sessionId: session.id });
        simulateTurn(session, { requests: 2 });
      } else {
        const { sessionId } = await app.api.start(taskId, { route: "handoff" });
        session.turn({ read: session.prompted, output: 1000 });
        session = app.claude({ id: sessionId }).prompt();
        session.reply({ read: 12_000, write: 19_000, stop: "tool_use" }).reply({ read: 31_000, write: 26_900 });
        session.prompted = 57_900;
      }
      await app.api.finish(taskId);
    }
    const { start, shared, note, reread } = getWorkloadModel(app).overheads;
    expect({ start, shared, reread }).toEqual({ start: 30_000, shared: 12_000, reread: 25_000 });
    // 20 notes of 1,000 tokens, against a guess of 4,000 that counts for three.
    expect(note).toBeCloseTo(32_000 / 23);
  });

  test("estimates the compaction threshold from automatic compactions only", async () => {
    const app = createTestApplication();
    await simulateHistory(app, { sessions: 4, turns: 5 });
    for (const [trigger, compactAt] of [
      ["manual", Infinity],
      ["auto", 160_000],
    ]) {
      const compactMetadata = { trigger, preTokens: 160_000 };
      app.claude().fill(160_000).write({ type: "system", subtype: "compact_boundary", compactMetadata });
      await app.sweep();
      expect(getWorkloadModel(app).overheads.compactAt).toBe(compactAt);
    }
  });

  test("estimates that a cache outlives its stated lifetime, if it does", async () => {
    const app = createTestApplication();
    const buildShape = () => {
      app.skip(20);
      return { requests: 1 };
    };
    await simulateHistory(app, { sessions: 1, turns: 28, shape: buildShape });
    expect(getWorkloadModel(app).hitProbabilities).toEqual({
      withinLifetime: expect.closeTo(0.9),
      withinHour: expect.closeTo(0.9),
      later: 0,
    });
  });
});
