import { describe, expect, test } from "vitest";
import { ClaudeSession, PROJECT } from "../../support/agents.ts";
import { createTestApplication } from "../../support/application.ts";
import { runCliJson, spawnDaemon } from "../../support/process.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

describe("usage", () => {
  test("gives cost by kind, the hit ratio, and the saving before and after the write premium", async () => {
    const app = createTestApplication();
    app.claude({ model: "claude-opus-5" }).turn({ input: 1000, read: 90_000, write: 8000, write1h: 1000, output: 200 });
    // $5 a million. Reads save 90,000 x 0.9; writes cost 8,000 x 0.25 + 1,000 x 1 over the input price.
    expect(await app.usage()).toMatchObject({
      cost: 23_000,
      costByKind: { input: 1000, cacheRead: 9000, cacheWrite5m: 10_000, cacheWrite1h: 2000, output: 1000 },
      cache: { hitRatio: 0.9, saved: 81_000, savedNet: 78_000, savedUsd: 0.405, savedNetUsd: 0.39 },
    });
  });

  test("gives a lane and a label exactly their tasks' requests, subagents and pings included", async () => {
    const app = createTestApplication();
    const session = app.claude().fill(10_000);
    const a = await app.route({ sessions: [session.id], lane: "fix", label: "T-1" });
    await app.api.start(a.taskId, { sessionId: session.id });
    session.turn({ read: 10_000, output: 1 }).subagent().turn({ output: 10 });
    await app.api.ping(session.id, { tokens: { cacheRead: 10_000, output: 100 } });
    await app.api.finish(a.taskId);
    session.turn({ read: 10_000, output: 1000 });
    const b = await app.route({ agent: "codex", lane: "big", label: "T-1" });
    await app.api.start(b.taskId, { sessionId: app.codex().turn({ output: 20_000 }).id });

    const listOutputs = async (query) =>
      Object.fromEntries((await app.usage(query)).groups.map(({ key, tokens }) => [key, tokens.output]));
    expect(await listOutputs({ by: "lane" })).toEqual({ fix: 111, big: 20_000, null: 1100 });
    expect(await listOutputs({ by: "label" })).toEqual({ "T-1": 20_111, null: 1100 });
    expect(await listOutputs({ by: "agent", label: "T-1" })).toEqual({ claude: 111, codex: 20_000 });
    expect((await app.api.report("cache", { lane: "fix" })).total.tokens.output).toBe(111);
  });

  test("filters by project, agent and model, however the model is spelled", async () => {
    const app = createTestApplication();
    app.claude({ model: "claude-opus-5-20260101" }).turn({ output: 1 });
    app.claude({ cwd: "/srv/other" }).turn({ output: 10 }).subagent().turn({ output: 100 });
    app.codex().turn({ output: 1000 });
    for (const [filter, output] of [
      [{ project: `${PROJECT}/` }, 1001],
      [{ project: "/srv/other" }, 110],
      [{ agent: "claude", project: PROJECT }, 1],
      [{ model: "claude-opus-5" }, 1],
      [{ lane: "none" }, 0],
    ]) {
      expect((await app.usage(filter)).tokens.output).toBe(output);
      expect((await app.api.report("overview", filter)).total.tokens.output).toBe(output);
    }
    await expect(app.api.usage({ project: "nowhere" })).rejects.toThrow(/^project: /);
  });

  test("days begin in the caller's zone, not the daemon's", async () => {
    const { env } = createScratchEnvironment();
    new ClaudeSession(env, () => Date.parse("2026-09-21T18:45Z")).turn();
    await spawnDaemon(env);
    const getDayInZone = async (TZ) => (await runCliJson({ ...env, TZ }, "usage", "--by", "day")).groups[0].key;
    expect([await getDayInZone("UTC"), await getDayInZone("Asia/Kolkata")]).toEqual(["2026-09-21", "2026-09-22"]);
  });

  test("reports separately what only Claude Code's own total shows, once for a session and its fork", async () => {
    const app = createTestApplication();
    const getTotal = (session, cacheReadInputTokens, outputTokens) =>
      session.write({
        type: "cost-state",
        startTime: 1,
        modelUsage: { "claude-test[1m]": { cacheReadInputTokens, outputTokens } },
      });
    const parent = app.claude().turn({ read: 1000, output: 100 });
    parent.subagent().turn({ output: 50 });
    getTotal(parent, 6000, 170);
    expect(await app.usage()).toMatchObject({ cost: 850, unattributed: { sessions: 1, cost: 5000 * 0.1 + 20 * 5 } });
    getTotal(app.claude().turn({ read: 2000, output: 30 }), 8000, 200);
    expect((await app.usage()).unattributed).toMatchObject({ sessions: 1, tokens: { cacheRead: 5000, output: 20 } });
  });
});
