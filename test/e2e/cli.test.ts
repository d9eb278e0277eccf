import { describe, expect, test } from "vitest";
import { PROJECT } from "../support/agents.ts";
import { createSession } from "../support/live-session.ts";
import { runCli, runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("the CLI", () => {
  test.each([
    ["with a daemon", true],
    ["without one", false],
  ])("takes a task from route to record %s", async (_, served) => {
    const { env } = createScratchEnvironment();
    const session = createSession(env, { model: "claude-opus-5" }).fill(10_000);
    if (served) await spawnDaemon(env);
    const { taskId } = await runCliJson(env, "route", "--cwd", PROJECT, "--discover", "--label", "修\u001b[31mred");
    session.turn({ read: 10_000, output: 800 });
    expect((await runCli(env, "finish", taskId)).stdout).toMatch(
      /estimate +~20k.*measured cost +5,000 input tokens of claude-opus-5; \$0\.0250/s,
    );
    expect(await runCliJson(env, "task", taskId)).toMatchObject({ state: "measured", ratio: 0.25 });
    const { stdout } = await runCli(env, "tasks");
    expect(stdout).toMatch(/red +append +measured +~20k +5,000 +x0\.25/);
    expect(stdout).not.toContain("\u001b");
    expect((await runCli(env, "sessions")).stdout).toMatch(
      new RegExp(`${session.id} +claude +claude-opus-5 +10,800 +warm`),
    );
    expect((await runCli(env, "usage", "--by", "project", "--since", "1h")).stdout).toMatch(
      /\/srv\/shop +\$\S+ +100.0% +2 /,
    );
    expect((await runCliJson(env, "settings", "appendLimit=90000", "policy=ratio")).appendLimit).toBe(90_000);
  });

  test("a usage error exits with 2 and names the cause", async () => {
    const { env } = createScratchEnvironment();
    const calls = [
      [["usage", "--by", "colour"], "by: expected one of"],
      [["usage", "--since", "03/04/2026"], "--since: ambiguous"],
      [["route", "--lnae", "x"], "--lnae"],
      [["route", "--at", "1h"], "at: only allowed with dryRun"],
      [["task", "nope"], "id: no task has exactly this id"],
      [["settings", "appendLimit=lots"], "appendLimit: expected integer"],
      [["serve", "--port", "99999"], "--port"],
    ];
    const results = await Promise.all(calls.map(([args]) => runCli(env, ...args)));
    expect(results).toEqual(
      calls.map(([, text]) => ({ status: 2, stdout: "", stderr: expect.stringContaining(text) })),
    );
  });

  test("concurrent commands with no daemon lease a session only once", async () => {
    const { env } = createScratchEnvironment();
    const { id } = createSession(env).fill(5000);
    const answers = await Promise.all([1, 2, 3, 4].map(() => runCliJson(env, "route", "--session", id)));
    expect(answers.filter((answer) => answer.sessionId === id)).toHaveLength(1);
    expect((await runCliJson(env, "usage")).requests).toBe(1);
  });
});
