import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPORTS } from "../../proto/constants.ts";
import { ClaudeSession, PROJECT } from "../support/agents.ts";
import { appendToFile } from "../support/files.ts";
import { writeLongSession } from "../support/long-sessions.ts";
import { runCliJson, spawnDaemon, waitUntil, withPreloadScript } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

async function createHistory() {
  const { env, dir } = createScratchEnvironment();
  let now = Date.now() - 3 * 86_400_000;
  const skip = (minutes) => {
    now += minutes * 60_000;
  };
  const claude = (options) => new ClaudeSession(env, () => ++now, options);
  const session = await writeLongSession({ claude, skip });
  const note = join(dir, "notes/deploy.md");
  appendToFile(note, "# Deploy\n");
  session.prompt("deploy").tool("Read", { file_path: note });
  return { env, dir, session };
}

/** Starts a daemon whose scan workers each keep a file, named by their process id, while they run. */
async function spawnObservedDaemon(env) {
  const directory = join(env.HOME, "workers");
  mkdirSync(directory);
  const script = `const fs = require("fs"), path = "${directory}/" + process.pid;
    if (process.argv[1].endsWith("scan-worker.cjs")) {
      fs.writeFileSync(path, "");
      process.on("exit", () => fs.rmSync(path));
    }`;
  const daemon = await spawnDaemon(withPreloadScript(env, script));
  return { daemon, listWorkerPids: () => readdirSync(directory).map(Number) };
}

test("each scan gives the same answer in the daemon's worker as in a command, at the user's prices", async () => {
  const { env, dir, session } = await createHistory();
  await runCliJson(env, "settings", 'prices={"claude-opus-4-8":{"input":7}}');
  const commands = [
    ...REPORTS.map((name) => ["report", name]),
    ...[["session", session.id], ["optimize"], ["backtest"], ["bench"], ["suggestions"], ["tune", "--dry-run"]],
    ["notes", "score", "--dir", join(dir, "notes")],
  ];
  const runAll = () => Array.fromAsync(commands, (args) => runCliJson(env, ...args));
  const expected = await runAll();
  const { daemon, listWorkerPids } = await spawnObservedDaemon(env);
  expect(await runAll()).toEqual(expected);
  expect(listWorkerPids()).toHaveLength(1);

  await daemon.client.apply();
  expect((await daemon.client.savings()).trials[0]).toMatchObject({ state: "trial" });
  expect(await daemon.http("GET", "/reports/cache?since=never")).toMatchObject({
    status: 400,
    body: { code: "invalid" },
  });
});

test("a stalled scan holds up no route and no other scan, a dead worker is replaced, and none outlives the daemon", async () => {
  const { env } = await createHistory();
  const { daemon, listWorkerPids } = await spawnObservedDaemon(env);
  const { total } = await daemon.client.report("cache");
  const [stalledPid] = listWorkerPids();
  process.kill(stalledPid, "SIGSTOP");
  const requests = [0, 1].map(() => daemon.client.report("cache").catch((error) => error));
  expect((await Promise.race(requests)).total).toEqual(total);
  expect(await daemon.client.route({ cwd: PROJECT, dryRun: true })).toMatchObject({ route: "handoff" });

  process.kill(stalledPid, "SIGKILL");
  expect((await Promise.all(requests)).map(({ code }) => code).sort()).toEqual(["internal", undefined]);
  const answers = await Promise.all([0, 1, 2, 3, 4].map(() => daemon.client.report("cache")));
  expect(answers.map((answer) => answer.total)).toEqual(Array(5).fill(total));
  // The killed worker has left its file.
  expect(listWorkerPids().length).toBeLessThanOrEqual(3);
  await daemon.stop("SIGKILL");
  await waitUntil(() => listWorkerPids().join() === String(stalledPid));
});
