import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "plist";
import { expect, onTestFinished, test } from "vitest";
import { resolveCliCommand } from "../../client/service/executables.ts";
import { createSystemdManager } from "../../client/service/systemd.ts";
import { ClaudeSession } from "../support/agents.ts";
import { runCli, runCliJson, spawnDaemon, waitUntil, withPreloadScript } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

const ODD = 'a b %h & <c> "d" $e \\f é';

const isLinux = process.platform === "linux";

/** A home with awkward paths, in which `systemctl` and `journalctl` are stand-ins. */
function createServiceEnvironment() {
  const { dir, env } = createScratchEnvironment();
  const bin = join(dir, "bin");
  mkdirSync(bin);
  symlinkSync(fileURLToPath(new URL("../support/systemctl.py", import.meta.url)), join(bin, "systemctl"));
  writeFileSync(join(bin, "journalctl"), '#!/bin/sh\necho "$@"', { mode: 0o755 });
  const directories = {
    RECKON_HOME: join(dir, ODD),
    CLAUDE_CONFIG_DIR: join(dir, `claude ${ODD}`),
    CODEX_HOME: "codex",
  };
  onTestFinished(() => existsSync(join(dir, "pid")) && process.kill(Number(readFileSync(join(dir, "pid")))));
  return { dir, env: { ...env, ...directories, PATH: `${bin}:${env.PATH}` } };
}

test.runIf(isLinux)("installs twice, runs in the unit's own environment, and keeps the data on uninstall", async () => {
  const { dir, env } = createServiceEnvironment();
  const unit = join(dir, ".config/systemd/user/reckon.service");
  new ClaudeSession(env, Date.now).turn();
  const { stdout: printed } = await runCli(env, "service", "install", "--port", "0", "--dry-run");
  expect([existsSync(unit), (await runCli(env, "service", "status")).status]).toEqual([false, 1]);

  for (const port of [["--port", "0"], []])
    expect(await runCli(env, "service", "install", ...port)).toMatchObject({ status: 0 });
  expect(readFileSync(unit, "utf8")).toBe(printed);
  expect(await runCliJson(env, "service", "status")).toMatchObject({ installed: true, running: true, answering: true });
  expect((await runCliJson(env, "health")).folders).toEqual(
    [`claude ${ODD}/projects`, "codex/sessions", "codex/archived_sessions"].map((directory) => join(dir, directory)),
  );
  expect((await runCliJson(env, "doctor")).checks).toContainEqual(
    expect.objectContaining({ name: "service", status: "ok" }),
  );
  expect((await runCli(env, "service", "logs", "-n", "5")).stdout).toMatch(/--user-unit=reckon.service.*--lines=5/);
  const { taskId } = await runCliJson(env, "route");

  for (const said of ["Removed", "not installed"])
    expect((await runCli(env, "service", "uninstall")).stdout).toContain(said);
  expect([existsSync(unit), (await runCliJson(env, "health")).url]).toEqual([false, null]);
  expect((await runCliJson(env, "task", taskId)).id).toBe(taskId);
  expect(readFileSync(join(dir, "calls"), "utf8")).toMatch(/--user enable reckon.*--user disable --now reckon/s);
});

test.runIf(isLinux)("refuses to install beside a foreground daemon, or with a line break in a path", async () => {
  const { env } = createServiceEnvironment();
  const getInstallError = (text) => ({ stdout: "", stderr: expect.stringContaining(text) });
  const broken = { ...env, CODEX_HOME: "/a\nExecStartPre=b" };
  expect(await runCli(broken, "service", "install")).toMatchObject(getInstallError("CODEX_HOME: has a line break"));
  await spawnDaemon(env);
  expect(await runCli(env, "service", "install")).toMatchObject(getInstallError("Stop it first"));
});

test.runIf(isLinux)("an install that systemd refuses says why, and leaves no unit behind", async () => {
  const { dir, env } = createScratchEnvironment();
  writeFileSync(join(dir, "systemctl"), "#!/bin/sh\necho no bus >&2; exit 1", { mode: 0o755 });
  const refused = await runCli({ ...env, PATH: dir }, "service", "install");
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("no bus") });
  expect(existsSync(createSystemdManager(env).file)).toBe(false);
});

test.runIf(isLinux)("survives a Node upgrade, and names the executable once Node is uninstalled", async () => {
  const { dir, env } = createServiceEnvironment();
  const prefix = join(dir, "brew %h $e");
  const link = join(prefix, "opt/node");
  function installNode(version) {
    const keg = join(prefix, "Cellar/node", version);
    rmSync(prefix, { recursive: true, force: true });
    for (const directory of [join(keg, "bin"), join(prefix, "opt")]) mkdirSync(directory, { recursive: true });
    symlinkSync(process.execPath, join(keg, "bin/node"));
    symlinkSync(keg, link);
    return join(keg, "bin/node");
  }
  const oldEnv = withPreloadScript(env, `process.execPath = ${JSON.stringify(installNode("26.0.0"))};`);
  expect(await runCli(oldEnv, "service", "install", "--port", "0")).toMatchObject({ status: 0 });

  installNode("26.1.0");
  expect(spawnSync("systemctl", ["--user", "restart", "reckon.service"], { env }).status).toBe(0);
  await waitUntil(async () => (await runCli(env, "service", "status")).status === 0);

  rmSync(join(prefix, "Cellar"), { recursive: true });
  const { status, stdout } = await runCli(env, "service", "status");
  expect(status).toBe(1);
  expect(/^missing +(.*)$/m.exec(stdout)?.[1]).toBe(join(link, "bin/node"));
  expect(stdout).toMatch(/^repair +run "reckon service install"$/m);
  expect(await runCli(env, "service", "install")).toMatchObject({ status: 0 });
  expect(await runCliJson(env, "service", "status")).toMatchObject({ missingExecutables: [] });
});

test.runIf(isLinux)("sets a start limit that the restart delay can reach, and resets it on install", async () => {
  const { dir, env } = createServiceEnvironment();
  const { unit } = await runCliJson(env, "service", "install", "--port", "0");
  const [unitSection, serviceSection] = unit.split("[Service]");
  // systemd's default StartLimitBurst is 5, and 5 restart delays take 50 of the 300 seconds.
  expect(unitSection).toMatch(/^StartLimitIntervalSec=300$/m);
  expect(serviceSection).toMatch(/^RestartSec=10$/m);
  expect(readFileSync(join(dir, "calls"), "utf8")).toContain("reset-failed reckon.service\n--user restart");
});

test.skipIf(spawnSync("systemd-analyze", ["--version"]).error)(
  "systemd accepts a unit whose paths have special characters",
  () => {
    const { dir, env } = createScratchEnvironment();
    const node = join(dir, "no de %h & $e");
    symlinkSync(process.execPath, node);
    const unit = join(dir, "reckon.service");
    writeFileSync(
      unit,
      createSystemdManager(env).render({ command: [node, ODD, "serve"], environment: [["RECKON_HOME", ODD]] }),
    );
    const options = { env: { ...env, XDG_RUNTIME_DIR: dir }, encoding: "utf8" };
    const { status, stderr } = spawnSync("systemd-analyze", ["--user", "--man=no", "verify", unit], options);
    expect([status, stderr.match(/.*reckon\.service.*/g)]).toEqual([0, null]);
  },
);

test("the LaunchAgent parses, with its paths intact and a bounded log", async () => {
  const { dir, env } = createServiceEnvironment();
  const { stdout } = await runCli(env, "service", "install", "--manager", "launchd", "--dry-run");
  expect(parse(stdout)).toMatchObject({
    Label: "dev.reckon.daemon",
    ProcessType: "Interactive",
    StandardErrorPath: join(env.RECKON_HOME, "reckon.stderr.log"),
    EnvironmentVariables: { RECKON_HOME: env.RECKON_HOME, CODEX_HOME: join(dir, "codex") },
    KeepAlive: { SuccessfulExit: false },
  });
  const expected = [...resolveCliCommand(env).command, "serve", "--log-file", join(env.RECKON_HOME, "reckon.log")];
  expect(parse(stdout).ProgramArguments.slice(-expected.length)).toEqual(expected);
});
