import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ClaudeSession } from "../../support/agents.ts";
import { spawnDaemon } from "../../support/process.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

describe("the plugin's script", () => {
  const runHook = (env, input) =>
    new Promise((resolve) => {
      const child = execFile(process.execPath, ["client/plugin/hook.cjs"], { env }, (error, stdout, stderr) =>
        resolve([error?.code ?? 0, stdout + stderr]),
      );
      child.stdin.end(typeof input === "string" ? input : JSON.stringify(input));
    });
  const stop = { hook_event_name: "Stop", session_id: "s", cwd: "/" };

  test("prints nothing when the daemon is down, hangs or refuses, or when its input is invalid", async () => {
    const [down, hung, up] = [createScratchEnvironment(), createScratchEnvironment(), createScratchEnvironment()].map(
      ({ env }) => env,
    );
    mkdirSync(hung.RECKON_HOME);
    const server = createServer(() => {}).listen(join(hung.RECKON_HOME, "reckon.sock"));
    onTestFinished(() => server.close());
    await Promise.all([once(server, "listening"), spawnDaemon(up)]);
    for (const [env, input] of [
      [down, stop],
      [hung, stop],
      [up, stop],
      [up, { ...stop, hook_event_name: "New" }],
      [up, "{"],
    ])
      expect(await runHook(env, input)).toEqual([0, ""]);
  });

  test("treats a truncated read as partial, whatever the size of its payload", async () => {
    const { dir, env } = createScratchEnvironment();
    await (await spawnDaemon(env)).client.patchSettings({ rereadGuard: true });
    const answers = [];
    new ClaudeSession(env, Date.now, { id: "s" }).turn();
    writeFileSync(join(dir, "a"), "text");
    for (const numLines of [2000, 3000]) {
      const read = { ...stop, tool_name: "Read", tool_input: { file_path: join(dir, "a") } };
      const file = { content: "x".repeat(2e6), startLine: 1, numLines, totalLines: 3000 };
      await runHook(env, { ...read, hook_event_name: "PostToolUse", tool_response: { type: "text", file } });
      answers.push((await runHook(env, { ...read, hook_event_name: "PreToolUse" }))[1].includes('"deny"'));
    }
    expect(answers).toEqual([false, true]);
  });
});
