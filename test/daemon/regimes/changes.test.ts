import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile } from "../../support/files.ts";
import { runCli } from "../../support/process.ts";

const DAY_MINUTES = 24 * 60;

async function listChanges(app, query) {
  await app.sweep();
  const report = await app.api.report("regimes", query);
  return report.changes.map(({ kind, what }) => `${kind}: ${what}`).reverse();
}

test("the main model and the CLI version count, for each agent and project; a subagent's model does not", async () => {
  const app = createTestApplication();
  const old = app.claude({ model: "claude-opus-5" }).turn({ read: 1 });
  old.subagent({ model: "claude-haiku-4-5" }).turn({ read: 1 });
  app.claude({ model: "claude-sonnet-5", cwd: "/srv/other" }).turn({ read: 1 });
  app.claude({ model: "claude-opus-5-20260101" }).turn({ read: 1 });
  app.codex().turn();
  expect(await listChanges(app)).toEqual([]);

  const parallel = app.claude({ model: "claude-opus-5-6" });
  for (let i = 0; i < 5; i++) for (const session of [old, parallel]) session.turn({ read: 1 });
  app.codex({ header: { cli_version: "0.180.0" } }).turn();
  expect(await listChanges(app)).toEqual(["model: claude-opus-5 to claude-opus-5-6", "version: 0.177.4 to 0.180.0"]);
  for (const filter of [{ agent: "codex" }, { model: "gpt-5.5" }])
    expect(await listChanges(app, filter)).toHaveLength(1);
  expect(await listChanges(app, { project: "/srv/other" })).toEqual([]);
});

test("configuration counts by its content, and no text or secret name of it is kept", async () => {
  const app = createTestApplication();
  const project = join(app.dir, "shop");
  mkdirSync(project);
  writeFileSync(join(project, "CLAUDE.md"), "one");
  app.claude({ cwd: project }).turn();
  await app.api.patchSettings({ regimePaths: [".env", "prompts"] });
  const listNewChanges = async (edit) => {
    const before = (await listChanges(app)).length;
    app.skip(1);
    edit();
    return (await listChanges(app)).slice(before);
  };
  expect(await listChanges(app)).toEqual(["settings: regimePaths"]);

  expect(await listNewChanges(() => writeFileSync(join(project, "CLAUDE.md"), "one"))).toEqual([]);
  expect(await listNewChanges(() => writeFileSync(join(project, "CLAUDE.md"), "two"))).toEqual([
    "configuration: CLAUDE.md",
  ]);
  expect(await listNewChanges(() => appendToFile(join(project, ".claude/hooks/guard.sh"), "x"))).toEqual([
    "configuration: .claude/hooks",
  ]);
  expect(await listNewChanges(() => appendToFile(join(project, ".claude/hooks/guard.log"), "x"))).toEqual([]);
  expect(await listNewChanges(() => appendToFile(join(project, "prompts/a/b.md"), "x"))).toEqual([
    "configuration: prompts",
  ]);
  expect(await listNewChanges(() => appendToFile(join(project, ".env"), "x"))).toEqual([
    "configuration: a secret file",
  ]);
  const toml = join(app.env.CODEX_HOME, "config.toml");
  expect(await listNewChanges(() => appendToFile(toml, "x"))).toEqual([`configuration: ${toml}`]);
  expect(await listChanges(app, { agent: "claude" })).toHaveLength(5);
  expect(await listNewChanges(() => rmSync(project, { recursive: true }))).toEqual([]);
});

describe("a mark", () => {
  test("is listed above a report that crosses it, starts `since: regime`, and is young for three days", async () => {
    const app = createTestApplication();
    const session = app.claude().turn({ output: 1 });
    expect((await app.usage({ since: "regime" })).requests).toBe(1);
    const { at } = await app.api.mark({ text: "shorter briefs" });
    session.turn({ output: 10 });

    expect((await app.usage()).regime).toMatchObject({ crossed: 1, latest: [{ what: "shorter briefs" }], young: true });
    expect(await app.usage({ since: "regime" })).toMatchObject({
      since: at,
      tokens: { output: 10 },
      regime: { crossed: 0 },
    });
    expect(await app.usage({ until: "regime" })).toMatchObject({ tokens: { output: 1 }, regime: { crossed: 0 } });
    expect((await app.api.report("regimes")).current).toMatchObject([{ model: "claude-test", since: at, young: true }]);
    app.skip(3 * DAY_MINUTES);
    expect((await app.api.report("split")).regime).toMatchObject({ crossed: 1, young: false });
    expect(await app.api.compare({ since: "regime" })).toMatchObject({
      base: { total: { cost: 5 } },
      window: { total: { cost: 50 } },
    });
  });

  test("is sanitized in a terminal, cannot be in the future, and can be removed", async () => {
    const app = createTestApplication();
    app.claude().turn();
    await runCli(app.env, "mark", "new \u001b[2J prompt", "--at", "yesterday");
    const { stdout } = await runCli(app.env, "report", "regimes");
    expect(stdout).toMatch(/marked: new \ufffd\[2J prompt/);
    expect((await runCli(app.env, "mark", "x", "--at", "+1d")).status).toBe(2);
    await runCli(app.env, "mark", "--remove", "new \u001b[2J", "prompt");
    expect((await runCli(app.env, "report", "regimes")).stdout).not.toContain("marked");
  });
});

test("regimes and lanes survive a restart after the transcripts are deleted", async () => {
  const app = createTestApplication();
  const { taskId, sessionId } = await app.route({ lane: "fix", label: "T-1" });
  app.claude({ id: sessionId }).turn({ read: 1 }).turn({ read: 1, model: "claude-opus-5" });
  const { measured } = await app.api.finish(taskId);
  await app.application[Symbol.asyncDispose]();
  rmSync(app.env.CLAUDE_CONFIG_DIR, { recursive: true });

  app.open();
  await app.application.taskMonitor.runPeriodicTaskWork();
  expect(await listChanges(app)).toEqual(["model: claude-test to claude-opus-5"]);
  expect((await app.usage({ lane: "fix" })).requests).toBe(2);
  expect((await app.api.label("T-1")).tasks[0].measured).toEqual(measured);
});
