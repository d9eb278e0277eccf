import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile, listFiles } from "../../support/files.ts";
import { FIXTURES_DIRECTORY, fixtureNames } from "../../support/scratch.ts";

const readExpected = (name) => JSON.parse(readFileSync(join(FIXTURES_DIRECTORY, name, "expected.json"), "utf8"));

function loadFixture(name, from = "") {
  const app = createTestApplication();
  cpSync(join(FIXTURES_DIRECTORY, name, from), app.dir, { recursive: true });
  return app;
}

describe("transcripts written by the real CLIs", () => {
  test.each(fixtureNames)("%s gives the expected totals", async (name) => {
    const { requests, tokens } = readExpected(name);
    expect(await loadFixture(name).usage()).toMatchObject({ requests, tokens });
  });

  test.each(fixtureNames)("%s gives each session the same share when its files arrive in reverse", async (name) => {
    const cold = await loadFixture(name).usage({ by: "session" });
    const app = createTestApplication();
    for (const path of listFiles(join(FIXTURES_DIRECTORY, name)).reverse()) {
      appendToFile(path.replace(join(FIXTURES_DIRECTORY, name), app.dir), readFileSync(path));
      await app.sweep();
    }
    expect(await app.usage({ by: "session" })).toEqual(cold);
  });

  test.each(fixtureNames.filter((name) => existsSync(join(FIXTURES_DIRECTORY, name, "earlier"))))(
    "%s counts each request once across a Codex migration",
    async (name) => {
      const app = loadFixture(name, "earlier");
      const before = await app.usage({ by: "session" });
      const calls = app.rows("calls");
      rmSync(app.env.CODEX_HOME, { recursive: true });
      cpSync(join(FIXTURES_DIRECTORY, name, "codex"), app.env.CODEX_HOME, { recursive: true });
      expect(await app.usage({ by: "session" })).toEqual(before);
      expect(app.rows("calls")).toEqual(calls);
      expect(before.requests).toBeGreaterThanOrEqual(readExpected(name).requests);
    },
  );

  test("a fork's copied requests stay with the session that made them", async () => {
    const { groups } = await loadFixture("claude-fork").usage({ by: "session" });
    expect(groups.map(({ key, requests }) => [key.slice(-1), requests])).toEqual([
      ["7", 2],
      ["8", 1],
    ]);
  });

  test("dollars equal Claude Code's own total, compaction included", async () => {
    const { groups } = await loadFixture("claude-compact-manual").usage({ by: "session" });
    expect(groups.find(({ key }) => key.endsWith("009")).usd).toBeCloseTo(0.1491978, 9);
  });

  test("a compaction forced by a change of model is priced at the old model", async () => {
    const { groups } = await loadFixture("codex-model-switch").usage({ by: "model" });
    const requests = Object.fromEntries(groups.map((group) => [group.key, group.requests]));
    expect(requests).toEqual({ "gpt-6.3-astra": 1, "gpt-6.1-sol": 3, "gpt-5.5": 2 });
  });

  test.each([
    ["claude-api-error", true],
    ["claude-subagent@2.1.240", true],
    ["claude-subagent", false],
  ])("%s is a lower bound: %s", async (name, lowerBound) => {
    expect(await loadFixture(name).usage()).toMatchObject({ lowerBound });
  });

  test("Codex's tool calls count once, each with its effect and status", async () => {
    const app = loadFixture("codex-edit-variants");
    await app.sweep();
    const summarizeCall = (paths) => paths.map((path) => path.replace("/home/dev/repo/", "")).join(" ");
    expect(
      app.rows("calls").map(({ kind, ok, reads, writes }) => [kind, ok, summarizeCall([...reads, ...writes])]),
    ).toEqual([
      ["read", true, "src/a.ts src/b.ts"],
      ["read", true, "src/a.ts"],
      ["read", true, "README.md"],
      ["search", true, ""],
      ["read", false, ""],
      ["search", true, ""],
      ["read", true, ""],
      ["edit", false, ""],
      ["edit", true, "src/a.ts"],
      ["edit", true, "src/c.ts"],
      ["edit", true, "src/a.ts"],
      ["read", true, "README.md"],
    ]);
  });

  test("code mode counts the commands that ran, a loop's included", async () => {
    const app = loadFixture("codex-code-mode");
    await app.sweep();
    expect(app.rows("calls").map(({ kind, reads }) => [kind, reads.length])).toEqual([
      ["search", 0],
      ["read", 1],
      ["read", 1],
      ["read", 2],
      ["edit", 0],
    ]);
  });
});
