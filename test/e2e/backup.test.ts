import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PROJECT } from "../support/agents.ts";
import { runCli, runCliJson, spawnDaemon, waitUntil } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("a backup taken under load holds every task up to one moment, and the settings", async () => {
  const { dir, env } = createScratchEnvironment();
  const { client } = await spawnDaemon(env);
  await client.patchSettings({ appendLimit: 90_000 });
  const ids = [];
  let isDone = false;
  const load = (async () => {
    while (!isDone && ids.length < 900) ids.push((await client.route({ cwd: PROJECT, sessions: [] })).taskId);
  })();
  await waitUntil(() => ids.length >= 10);
  const { folder } = await runCliJson(env, "backup", join(dir, "a copy"));
  isDone = true;
  await load;

  const restored = { ...env, RECKON_HOME: folder };
  const kept = (await runCliJson(restored, "tasks", "--limit", "1000")).tasks.map(({ id }) => id).reverse();
  expect(kept).toEqual(ids.slice(0, Math.max(10, kept.length)));
  expect((await runCliJson(restored, "settings")).appendLimit).toBe(90_000);
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  expect(await runCli(env, "backup", folder)).toMatchObject({ status: 2, stderr: expect.stringContaining("exists") });
});
