import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile } from "../../support/files.ts";
import { writeLongSession } from "../../support/long-sessions.ts";

async function getAdvice(app, query = {}) {
  await app.sweep();
  return (await app.api.optimize(query)).advice[0];
}

test("long sessions get the latest threshold that has four fifths of the best saving, and nothing is written", async () => {
  const app = createTestApplication();
  await writeLongSession(app);
  const { compactAt, modelled, measured, diff, file } = await getAdvice(app);
  const getSaving = ({ usd }) => modelled.baselineUsd - usd;
  const bestSaving = Math.max(...modelled.curve.map(getSaving));
  expect(compactAt).toBe(modelled.curve.findLast((point) => getSaving(point) >= 0.8 * bestSaving).compactAt);
  expect(modelled).toMatchObject({ replayError: 0, baselineUsd: expect.closeTo(measured.usd, 6) });
  expect(modelled.pessimistic.usd).toBeLessThan(modelled.usd);
  expect(diff).toEqual([`+ "autoCompactWindow": ${compactAt + 33_000}`]);
  expect(existsSync(file)).toBe(false);
  const { levers } = (await app.api.report("overview")).modelled;
  expect(levers.find(({ lever }) => lever === "compactAt")).toMatchObject({
    usd: modelled.usd,
    action: "reckon optimize --apply",
  });
});

test.each([
  [{ requests: 50, growth: 6000 }, "too little history"],
  [{ growth: 100 }, "sessions are short"],
  [{ start: 300_000, growth: 200 }, "sessions are short"],
  [{ growth: 12_000, compactAt: 367_000 }, "more than once in 45"],
])("%o gets nothing to change: %s", async (options, reason) => {
  const app = createTestApplication();
  await writeLongSession(app, options);
  expect(await getAdvice(app)).toMatchObject({
    compactAt: null,
    items: [],
    reason: expect.stringContaining(reason),
    modelled: { share: 0 },
  });
});

test.each([
  [{ pauseMinutes: 20 }, "1h"],
  [{ pauseMinutes: 120 }, undefined],
  [{ pauseMinutes: 120, lifetime: "write1h" }, "5m"],
  [{ pauseMinutes: 20, lifetime: "write1h" }, undefined],
])("%o gets the cache lifetime %s", async (options, cacheLifetime) => {
  const app = createTestApplication();
  await writeLongSession(app, { growth: 100, ...options });
  const advice = await getAdvice(app);
  expect(advice.cacheLifetime).toBe(cacheLifetime);
  if (cacheLifetime === "5m") expect(advice.items[0].drawback).toContain("subscription");
});

test("the baseline is today's setting, and a compaction's cost is learned from the user's own", async () => {
  const app = createTestApplication();
  await writeLongSession(app, { requests: 700, compactAt: 130_000 });
  const advice = await getAdvice(app);
  expect(advice.modelled.assumptions.learnedFrom).toBe(6);
  expect(advice.modelled.assumptions.rereadTokens).toBeLessThan(15_000);
  expect(advice.modelled.baselineUsd).toBeGreaterThan(1.5 * advice.measured.usd);
  appendToFile(advice.file, '{"autoCompactWindow": 133000}');
  expect((await getAdvice(app)).compactAt).toBeNull();
});

test.each([
  [
    "claude/settings.json",
    '{"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "400k"}}',
    "",
    "CLAUDE_CODE_AUTO_COMPACT_WINDOW in",
  ],
  ["claude/settings.json", '{"autoCompactEnabled": false}', "", "autoCompactEnabled"],
  ["claude/settings.json", "{}", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=90", "your shell"],
  ["managed/managed-settings.json", '{"autoCompactWindow": 500000}', "", "managed-settings.json"],
])("%s with %s and the variables %j overrides the edit, which is not applied", async (path, text, variables, layer) => {
  const app = createTestApplication();
  await writeLongSession(app);
  appendToFile(join(app.dir, path), text);
  expect((await getAdvice(app, { variables })).items[0].overriddenBy).toContain(layer);
  expect((await app.api.apply({ variables })).changes).toEqual([]);
});

test("a project's own setting keeps its sessions out of the saving", async () => {
  const app = createTestApplication();
  await writeLongSession(app);
  const { usd } = (await getAdvice(app)).modelled;
  const cwd = join(app.dir, "project");
  appendToFile(join(cwd, ".claude/settings.local.json"), '{"autoCompactWindow": 900000}');
  await writeLongSession(app, { cwd });
  expect(await getAdvice(app)).toMatchObject({
    modelled: { usd: expect.closeTo(usd, 6) },
    notes: [expect.stringContaining("it compacts at"), expect.stringContaining("settings.local.json")],
  });
});
