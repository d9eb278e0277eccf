import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { ClaudeSession, writeBacklog } from "../support/agents.ts";
import { createTestApplication } from "../support/application.ts";
import { CLI_PATH, runCli, runCliJson, spawnDaemon, waitUntil, withPreloadScript } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

const UNSHARE_ARGUMENTS = ["--user", "--map-root-user", "--pid", "--kill-child", "--mount-proc"];
const hasPidNamespaces = spawnSync("unshare", [...UNSHARE_ARGUMENTS, "true"]).status === 0;

test("a killed reader's snapshot does not make the store grow", async () => {
  const app = createTestApplication();
  const storeDirectory = join(app.env.RECKON_HOME, "store");
  const code = `require("lmdb").open(${JSON.stringify(storeDirectory)}, { overlappingSync: false }).useReadTransaction(); process.kill(process.pid, "SIGKILL")`;
  expect(spawnSync(process.execPath, ["-e", code]).signal).toBe("SIGKILL");
  await sleep(150);
  const getSize = () => statSync(join(storeDirectory, "data.mdb")).size;
  const sizeBefore = getSize();
  for (let index = 0; index < 300; index++) app.store.transaction(({ metadata }) => metadata.put("heartbeat", index));
  expect(getSize() - sizeBefore).toBeLessThan(300 * 1024);
});

test.each([0.5, 0.01])(
  "a data file cut to %d of its size, with no size file, is reported as damaged",
  async (share) => {
    const { env } = createScratchEnvironment();
    writeBacklog(env, 5);
    await runCli(env, "usage");
    const path = join(env.RECKON_HOME, "store/data.mdb");
    truncateSync(path, Math.floor(statSync(path).size * share));
    rmSync(join(env.RECKON_HOME, "store/size"));
    expect(await runCli(env, "usage")).toMatchObject({ status: 1, stderr: expect.stringContaining("is damaged") });
  },
);

test("the daemon exits when RECKON_HOME is deleted", async () => {
  const { env } = createScratchEnvironment();
  const daemon = await spawnDaemon(env);
  rmSync(env.RECKON_HOME, { recursive: true });
  expect((await once(daemon.child, "close"))[0]).toBe(1);
  expect(daemon.log).toContain("was removed or replaced");
});

test.runIf(hasPidNamespaces)("two sandboxes with the same process id share the store", async () => {
  const { env } = createScratchEnvironment();
  writeBacklog(env, 10);
  await runCli(env, "usage");
  const sandbox = [...UNSHARE_ARGUMENTS, process.execPath, CLI_PATH];
  const exporter = spawn("unshare", [...sandbox, "export", "requests"], { env });
  onTestFinished(() => void exporter.kill("SIGKILL"));
  // With its output unread, the export blocks while it has the store open.
  await once(exporter.stdout, "readable");
  const { stdout } = await promisify(execFile)("unshare", [...sandbox, "meter", "start", "fix", "--json"], {
    env,
    cwd: env.HOME,
  });
  expect(JSON.parse(stdout).state).toBe("running");
  expect(exporter.exitCode).toBeNull();
});

test("a socket that a sandbox denies is not taken for no daemon", async () => {
  const { env } = createScratchEnvironment();
  const daemon = await spawnDaemon(env);
  const sandboxed = withPreloadScript(
    env,
    `require("net").Socket.prototype.connect = function () {
    process.nextTick(() => this.destroy(Object.assign(new Error("connect EPERM"), { code: "EPERM" })));
    return this;
  };`,
  );
  expect((await runCliJson(sandboxed, "usage")).requests).toBe(0);
  expect((await runCli(sandboxed, "doctor")).stdout).toContain("is not permitted, so a daemon may be running");
  expect((await runCli(sandboxed, "serve", "--port", "0")).stderr).toContain("is not permitted");
  expect((await runCliJson(env, "health")).url).toBe(daemon.url);
});

test("a watch that fails is reported, and tried again", async () => {
  const { dir, env } = createScratchEnvironment();
  const flagPath = join(dir, "watches-exhausted");
  writeFileSync(flagPath, "");
  new ClaudeSession(env, Date.now).turn();
  const daemon = await spawnDaemon(
    withPreloadScript(
      env,
      `const fs = require("fs"), watch = fs.watch;
    fs.watch = (...args) => {
      if (fs.existsSync(${JSON.stringify(flagPath)})) throw Object.assign(new Error("no watches"), { code: "ENOSPC" });
      return watch(...args);
    };
    require("module").syncBuiltinESMExports();`,
    ),
  );
  await waitUntil(async () => (await daemon.client.health()).watchError === "ENOSPC");
  expect((await runCli(env, "doctor")).stdout).toContain("fs.inotify.max_user_watches");
  rmSync(flagPath);
  await waitUntil(async () => (await daemon.client.health()).watchError === null, 40_000);
}, 60_000);

test("an uncaught exception is written to the log file", async () => {
  const { dir, env } = createScratchEnvironment();
  const logPath = join(dir, "reckon.log");
  const code = `setInterval(() => { if (require("fs").existsSync(${JSON.stringify(logPath)})) throw new Error("injected fault"); }, 200)`;
  expect((await runCli(withPreloadScript(env, code), "serve", "--port", "0", "--log-file", logPath)).status).toBe(1);
  expect(readFileSync(logPath, "utf8")).toContain("injected fault");
});
