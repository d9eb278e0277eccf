import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { appendToFile } from "../support/files.ts";
import { createSession } from "../support/live-session.ts";
import { runCli, runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("the doctor", () => {
  const listFailedChecks = async (env) => {
    const { status, stdout } = await runCli(env, "doctor", "--json");
    const checks = JSON.parse(stdout).checks.filter((check) => check.status !== "ok");
    for (const { remedy } of checks) expect(remedy).toBeTruthy();
    return [status, checks.map((check) => `${check.status} ${check.name}`)];
  };

  test("passes a healthy installation in a directory that was created for it", async () => {
    const { env } = createScratchEnvironment();
    mkdirSync(env.RECKON_HOME, { mode: 0o755 });
    createSession(env, { model: "claude-opus-5" }).prompt("x".repeat(70_000)).reply();
    await spawnDaemon(env);
    expect(await listFailedChecks(env)).toEqual([0, ["note service"]]);
  });

  test("reports plugin settings that are on while no daemon runs, as settings does", async () => {
    const { env } = createScratchEnvironment();
    expect((await runCli(env, "settings", "holdAboveUsd=0")).stderr).toBe("");
    expect((await runCli(env, "settings", "holdAboveUsd=1", "rereadGuard=true", "suggestNotes=true")).stderr).toMatch(
      /holdAboveUsd, rereadGuard, suggestNotes have no effect.*"reckon service install"/,
    );
    expect(await listFailedChecks(env)).toEqual([1, expect.arrayContaining(["problem hooks"])]);
    await spawnDaemon(env);
    expect((await runCli(env, "settings", "holdAboveUsd=2")).stderr).toBe("");
    expect((await listFailedChecks(env))[0]).toBe(0);
  });

  test("reports each problem", async () => {
    const { env } = createScratchEnvironment();
    appendToFile(createSession(env).turn().path, "not json\n");
    createSession(env).prompt("x".repeat(70_000)).write({ type: "response", spent: 5 });
    await runCliJson(env, "usage");
    chmodSync(env.RECKON_HOME, 0o755);
    writeFileSync(join(env.RECKON_HOME, "settings.json"), '{"appendLimit": "1"}');
    expect(await listFailedChecks(env)).toEqual([
      1,
      [
        ...["problem permissions", "note socket", "note service", "problem settings"],
        ...["note prices", "note lines", "problem format"],
      ],
    ]);
  });
});
