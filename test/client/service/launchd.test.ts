import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "plist";
import { afterEach, expect, test, vi } from "vitest";
import { createLaunchdManager } from "../../../client/service/launchd.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

/** A manager whose `launchctl` runs the shell code given for each verb, with `$count` set to that verb's call count. */
function createManager({ print = "exit 113", bootout = ":", bootstrap = ":" } = {}, retryTimeoutMs = 20_000) {
  const { dir, env } = createScratchEnvironment();
  const script = `#!/bin/sh
echo "$1" >> '${dir}/calls'
count=$(grep -c "$1" '${dir}/calls')
case $1 in print) ${print};; bootout) ${bootout};; bootstrap) ${bootstrap};; esac`;
  writeFileSync(join(dir, "launchctl"), script, { mode: 0o755 });
  vi.stubEnv("PATH", `${dir}:${env.PATH}`);
  const listCalls = () => readFileSync(join(dir, "calls"), "utf8").trim().split("\n");
  return { dir, env, manager: createLaunchdManager(env, retryTimeoutMs), listCalls };
}

const failWith = (status) => `{ echo "Bootstrap failed: ${status}: error" >&2; exit ${status}; }`;

test("waits until the job is unloaded, then retries a transient bootstrap failure", async () => {
  const { manager, listCalls } = createManager({
    print: "[ $count -le 2 ]",
    bootout: "exit 36",
    bootstrap: `[ $count -gt 2 ] || ${failWith(5)}`,
  });
  await manager.start();
  expect(listCalls()).toEqual(["print", "bootout", "print", "print", "bootstrap", "bootstrap", "bootstrap"]);
});

test("reports a transient failure after the timeout, and any other failure without a retry", async () => {
  await expect(createManager({ bootstrap: failWith(5) }, 300).manager.start()).rejects.toThrow("Bootstrap failed: 5");
  const { manager, listCalls } = createManager({ bootstrap: failWith(125) });
  await expect(manager.start()).rejects.toThrow("Bootstrap failed: 125");
  expect(listCalls()).toEqual(["print", "bootstrap"]);
});

test("keeps the plist if the job is still loaded after the timeout", async () => {
  const { manager } = createManager({ print: ":", bootout: "echo denied >&2; exit 1" }, 300);
  mkdirSync(dirname(manager.file), { recursive: true });
  writeFileSync(manager.file, "");
  await expect(manager.remove()).rejects.toThrow(/still loaded 300 ms.*denied/);
  expect(existsSync(manager.file)).toBe(true);
});

test("exits with 0 after 5 starts in 300 seconds, until the interval ends or the service is reinstalled", async () => {
  const { dir, env, manager } = createManager();
  const plist = parse(manager.render({ command: [join(dir, "missing-node")], environment: [] }));
  const [program, ...args] = plist.ProgramArguments;
  function countFailedStarts(epochSeconds) {
    writeFileSync(join(dir, "date"), `#!/bin/sh\necho ${epochSeconds}`, { mode: 0o755 });
    return Array.from({ length: 7 }, () => spawnSync(program, args).status).indexOf(0);
  }
  await manager.start();
  // The last value is a clock that was set back.
  expect([1000, 1299, 1300, 900].map(countFailedStarts)).toEqual([5, 0, 5, 5]);
  expect(spawnSync(program, args, { encoding: "utf8" }).stderr).toContain("not restarting after 5 starts");
  await manager.start();
  expect(countFailedStarts(900)).toBe(5);
  writeFileSync(join(env.RECKON_HOME, "start-count"), "");
  expect(countFailedStarts(900)).toBe(5);
});

test("creates a private StandardErrorPath, and includes it in the logs", async () => {
  const { env, manager } = createManager();
  const { StandardErrorPath } = parse(manager.render({ command: ["node"], environment: [] }));
  await manager.start();
  expect([env.RECKON_HOME, StandardErrorPath].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  writeFileSync(StandardErrorPath, "port is busy\n");
  const [reader, ...args] = manager.logCommand(5, false);
  expect(spawnSync(reader, args, { encoding: "utf8" })).toMatchObject({ status: 0, stdout: "port is busy\n" });
});
