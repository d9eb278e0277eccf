import { existsSync } from "node:fs";
import { request } from "undici";
import { expect, test } from "vitest";
import { ClaudeSession } from "../support/agents.ts";
import { startDemo } from "../support/demo.ts";
import { listFiles } from "../support/files.ts";
import { runCli } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("the demo keeps one change, rolls one back, is labelled synthetic, and writes nothing outside its directory", async () => {
  const { dir, env } = createScratchEnvironment();
  const { path } = new ClaudeSession(env, Date.now).turn();
  const { home, url, changes, client, stop } = await startDemo(env);
  expect(changes.map(({ state }) => state)).toEqual(["rolledBack", "kept"]);
  expect((await client.calibration()).windows.filter(({ ratio }) => ratio !== null).length).toBeGreaterThan(4);
  for (const { key } of (await client.usage({ by: "project" })).groups) expect(key).toMatch(/^\/synthetic\//);

  expect((await client.health()).synthetic).toBe(true);
  expect((await request(new URL(url).origin)).headers["reckon-synthetic"]).toBe("true");
  for (const command of [["report"], ["export", "tasks"]])
    expect((await runCli({ ...env, RECKON_HOME: home }, ...command)).stderr).toContain("synthetic");

  expect(await stop()).toEqual([0, null]);
  expect([existsSync(home), listFiles(dir)]).toEqual([false, [path]]);
});
