import { join } from "node:path";
import { expect, test } from "vitest";
import { ClaudeSession, PROJECT } from "../support/agents.ts";
import { appendToFile } from "../support/files.ts";
import { runCli, runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

const getOutput = async (env, ...args) => (await runCliJson(env, "usage", ...args)).tokens.output;

test.each([true, false])("each shell gets the answer for its own agent directories (daemon: %s)", async (hasDaemon) => {
  const { dir, env } = createScratchEnvironment();
  const withDirectory = (value) => ({ ...env, CLAUDE_CONFIG_DIR: value });
  const [own, prefix, unset] = [env.CLAUDE_CONFIG_DIR, join(dir, "cla"), join(dir, ".claude")];
  const sessions = [own, prefix, unset].map((path, index) =>
    new ClaudeSession(withDirectory(path), Date.now).turn({ input: 10, output: 10 ** index }),
  );
  if (hasDaemon) await spawnDaemon(env);

  expect(await getOutput(withDirectory(prefix))).toBe(10);
  expect(await getOutput(withDirectory(undefined))).toBe(100);
  expect(await getOutput(withDirectory(`${own},${prefix}`))).toBe(11);
  expect(await runCliJson(env, "usage")).toMatchObject({
    tokens: { output: 1 },
    otherSources: [prefix, unset].toSorted((a, b) => a.length - b.length),
  });
  expect(await getOutput(env, "--source", "all")).toBe(111);
  expect(await getOutput(env, "--source", prefix)).toBe(10);
  expect((await runCli(env, "usage")).stdout).toContain('"--source all" adds them');
  expect((await runCli(env, "export", "requests")).stdout.trim().split("\n")).toHaveLength(1);
  expect((await runCliJson(env, "sessions")).sessions.map(({ id }) => id)).toEqual([sessions[0].id]);
  const { rejected } = await runCliJson(env, "route", "--cwd", PROJECT, "--session", sessions[1].id, "--dry-run");
  expect(rejected[0].why).toContain("another agent directory");
});

test("an answer covers what is on disk, even where the daemon has no watch", async () => {
  const { env } = createScratchEnvironment();
  const daemon = await spawnDaemon(env);
  // The root did not exist when the daemon started.
  new ClaudeSession(env, Date.now).turn();
  expect((await daemon.client.usage()).requests).toBe(1);
  new ClaudeSession(env, Date.now, { cwd: "/srv/other" }).turn();
  expect((await runCli(env, "export", "requests")).stdout.trim().split("\n")).toHaveLength(2);
});

test("a backup with no daemon has what was written since the last command", async () => {
  const { dir, env } = createScratchEnvironment();
  const session = new ClaudeSession(env, Date.now).turn();
  await runCli(env, "usage");
  session.turn();
  const { folder } = await runCliJson(env, "backup");
  const restored = { ...env, RECKON_HOME: folder, CLAUDE_CONFIG_DIR: join(dir, "none") };
  expect((await runCliJson(restored, "usage", "--source", "all")).requests).toBe(2);
});

test("export warns of damaged lines", async () => {
  const { env } = createScratchEnvironment();
  appendToFile(new ClaudeSession(env, Date.now).turn().path, '{"parentUuid":null,"message":{"usage\n');
  expect((await runCli(env, "export", "requests")).stderr).toContain("skipped 1 damaged line");
});
