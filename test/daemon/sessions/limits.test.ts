import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { CLI_PATH, runCliJson } from "../../support/process.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

test("Codex's latest reading gives a pace, reaches a route, and expires", async () => {
  const app = createTestApplication();
  const resetsAt = app.clock.now() + 4 * 3_600_000;
  const session = app.codex().begin();
  for (const percent of [10, 50]) {
    const rate_limits = {
      primary: { used_percent: percent, window_minutes: 300, resets_at: resetsAt / 1000 },
      secondary: null,
    };
    session.write("event_msg", { type: "token_count", info: null, rate_limits });
  }
  await app.sweep();
  const [limit] = (await app.api.limits()).limits;
  expect(limit).toMatchObject({ agent: "codex", windowMinutes: 300, usedPercent: 50, expired: false });
  expect((Date.parse(limit.runsOutAt) - app.clock.now()) / 60_000).toBeCloseTo(60, 1);
  expect((await app.route({ dryRun: true })).limits).toMatchObject([{ usedPercent: 50 }]);
  app.skip(241);
  expect((await app.api.limits()).limits).toMatchObject([{ expired: true, runsOutAt: null }]);
  expect((await app.route({ dryRun: true })).limits).toEqual([]);
});

test("the status line records Claude Code's readings, and an idle session's stale one is ignored", async () => {
  const { env } = createScratchEnvironment();
  const resets_at = Math.round(Date.now() / 1000) + 3600;
  const drawStatusLine = (used_percentage) =>
    execFileSync(process.execPath, [CLI_PATH, "statusline"], {
      env,
      encoding: "utf8",
      input: JSON.stringify({ session_id: "a", rate_limits: { five_hour: { used_percentage, resets_at } } }),
    });
  for (const percent of [42.4, 30]) expect(drawStatusLine(percent)).toContain("5h 42%");
  expect((await runCliJson(env, "limits")).limits).toMatchObject([
    { agent: "claude", windowMinutes: 300, usedPercent: 42.4 },
  ]);
});

test("a budget sends each event once in its period", async () => {
  const app = createTestApplication();
  await app.api.patchSettings({ dailyBudgetUsd: 1 });
  const session = app.claude({ model: "claude-opus-4-8" });
  const spend = async (usd) => {
    session.turn({ input: usd * 200_000, output: 0 });
    await app.sweep();
    return (await app.api.limits()).budgets[0].usedPercent;
  };
  app.skip(12 * 60);
  expect([await spend(0.5), await spend(0.4), await spend(0.05), await spend(0.25)]).toEqual([50, 90, 95, 120]);
  app.skip(24 * 60);
  expect(await spend(0.9)).toBe(90);
  expect(app.store.events.listAfter(0, 10).map(({ type }) => type)).toEqual([
    "budget.warning",
    "budget.exceeded",
    "budget.warning",
  ]);
});
