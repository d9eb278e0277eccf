import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ClaudeSession } from "../support/agents.ts";
import { CLI_PATH, runCli, runCliJson } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("the command's modes select the right one of two meters in a project", async () => {
  const { dir, env } = createScratchEnvironment();
  const [claudeSession, two] = [0, 1].map(() => new ClaudeSession(env, Date.now, { cwd: dir }).turn());
  const createAgentEnv = (session) => ({ ...env, CLAUDE_CODE_SESSION_ID: session.id });
  expect((await runCli(env, "meter")).stdout).toContain("resume <label>");
  expect(await runCli(env, "meter", "end")).toMatchObject({ status: 1, stderr: expect.stringContaining("no meter") });
  for (const wrong of [["resume"], ["start", "--session", claudeSession.id.slice(0, 8)], ["start", "--cwd", "nowhere"]])
    expect((await runCli(env, "meter", ...wrong)).status).toBe(2);

  await runCli(createAgentEnv(claudeSession), "meter", "start", "T", "1");
  expect((await runCli(env, "meter", "breakdown")).stdout).toBe(
    "Nothing measured: no request belongs to this meter.\n",
  );
  expect((await runCli(createAgentEnv(two), "meter", "end")).status).toBe(1);
  await runCli(env, "meter", "start", "T-2", "--session", two.id);
  claudeSession.prompt().tool("Bash", { command: "ls" }, { output: 1 });
  two.turn({ output: 20 });
  expect(await runCli(env, "meter", "end")).toMatchObject({ status: 2, stderr: expect.stringContaining("several") });
  expect((await runCliJson(createAgentEnv(claudeSession), "meter", "breakdown")).measured.tools).toMatchObject([
    { tool: "Bash" },
  ]);

  const { archived, started } = await runCliJson(createAgentEnv(claudeSession), "meter", "clear");
  expect([archived, started]).toMatchObject([
    { state: "measured" },
    { label: "T 1", sessionId: claudeSession.id, measured: null },
  ]);
  expect((await runCli(env, "meter", "end", "T-2")).stdout).toMatch(/output +20 +100\n/);
  await runCli(createAgentEnv(two), "meter", "resume", "T-2");
  two.turn({ output: 200 });
  expect((await runCliJson(env, "meter", "stats", "T-2")).tokens.output).toBe(220);
});

test("the status line gives the task's cost, the context, the countdown and the next route", async () => {
  const { env } = createScratchEnvironment();
  const session = new ClaudeSession(env, Date.now, { model: "claude-opus-5" });
  const getStatusLine = (more) =>
    execFileSync(process.execPath, [CLI_PATH, "statusline"], {
      env,
      input: JSON.stringify({ session_id: session.id, ...more }),
      encoding: "utf8",
    });
  expect(getStatusLine()).toBe("no requests yet\n");
  session.fill(24_000);
  expect(getStatusLine()).toMatch(
    /^session \$0\.15 · context 24k · cache (5:00|4:\d\d) · next prompt ~\$0\.0120 \(fresh ~\$0\.15\) · next task: stay here\n$/,
  );
  await runCli(env, "meter", "start", "T\u001b[2J", "--session", session.id);
  session.turn({ read: 200_000, output: 0 });
  const expires_at = Date.now() / 1000 + 3000;
  expect(getStatusLine({ prompt_cache: { expires_at } })).toMatch(
    /^T\ufffd\[2J \$0\.10\+ · context 200k · cache (50:00|49:\d\d) · next prompt ~\$0\.10 .* · next task: start fresh/,
  );
});

test("reckon run opens no task for a missing agent, fails the task of a failing one, and forwards piped input", async () => {
  const { dir, env } = createScratchEnvironment();
  env.PATH = join(dir, "bin");
  mkdirSync(env.PATH);
  expect(await runCli(env, "run", "go")).toMatchObject({ status: 1, stderr: expect.stringContaining("on your PATH") });
  writeFileSync(join(env.PATH, "claude"), "#!/bin/sh\nexit 3");
  chmodSync(join(env.PATH, "claude"), 0o755);
  expect((await runCli(env, "run", "go")).status).toBe(1);
  expect((await runCli(env, "run", "two", "words")).status).toBe(2);
  expect((await runCliJson(env, "tasks")).tasks.map(({ outcome }) => outcome)).toEqual(["failed"]);

  writeFileSync(join(env.PATH, "claude"), "#!/bin/sh\nexec /bin/cat");
  const piped = ["-c", 'echo "a diff" | "$0" "$1" run "review this" 2>/dev/null', process.execPath, CLI_PATH];
  expect(execFileSync("/bin/sh", piped, { env, cwd: dir, encoding: "utf8" })).toBe("review this\n\na diff\n");
});
