import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { listMissingExecutables, resolveCliCommand } from "../../../client/service/executables.ts";
import { createLaunchdManager } from "../../../client/service/launchd.ts";
import { createSystemdManager } from "../../../client/service/systemd.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

const CLI = "/checkout/dist/bin/reckon.cjs";

function createInstallation() {
  const { dir, env } = createScratchEnvironment();
  function preparePath(name) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    return join(dir, name);
  }
  function writeScript(name, body = "") {
    writeFileSync(preparePath(name), `#!/bin/sh\n${body}`, { mode: 0o755 });
    return join(dir, name);
  }
  function createLink(name, target) {
    rmSync(join(dir, name), { force: true });
    symlinkSync(join(dir, target), preparePath(name));
  }
  return { dir, env, writeScript, createLink };
}

test.each([
  ["Homebrew", "Cellar/node@26/26.1.0_1", "opt/node@26"],
  ["fnm", "node-versions/v26.1.0/installation", "aliases/default"],
  ["nvm", "versions/node/v26.1.0", "current"],
  ["mise", "installs/node/26.1.0", "installs/node/latest"],
  ["mise by major version", "installs/node/26.1.0", "installs/node/26"],
  ["Snap", "snap/node/1234", "snap/node/current"],
])("uses the link of %s only if it leads to the same Node", (_, prefix, link) => {
  const { dir, env, writeScript, createLink } = createInstallation();
  const node = writeScript(`${prefix}/bin/node`);
  writeScript("other/bin/node");
  createLink(link, "other");
  expect(resolveCliCommand(env, node, CLI).command).toEqual([node, CLI]);
  createLink(link, prefix);
  expect(resolveCliCommand(env, node, CLI).command).toEqual([join(dir, link, "bin/node"), CLI]);
});

test.each([
  ["Volta", "tools/image/node/26.1.0", "bin/node", 'echo "$VOLTA_HOME/tools/image/node/26.1.0/bin/node"'],
  ["asdf", "installs/nodejs/26.1.0", "shims/node", "exec asdf"],
  ["nodenv", "versions/26.1.0", "shims/node", 'echo "$HOME/versions/26.1.0/bin/node"'],
])("uses the shim of %s only if it selects the same Node without the shell's variables", (_, prefix, name, body) => {
  const { dir, env, writeScript } = createInstallation();
  const node = writeScript(`${prefix}/bin/node`);
  writeScript("commands/asdf", 'echo "$ASDF_DATA_DIR/installs/nodejs/26.1.0/bin/node"');
  const shellEnv = { ...env, PATH: join(dir, "commands"), SELECTED_NODE: node };
  writeScript(name, 'echo "$SELECTED_NODE"');
  expect(resolveCliCommand(shellEnv, node, CLI)).toEqual({ command: [node, CLI], environment: [] });

  const shim = writeScript(name, body);
  const { command, environment } = resolveCliCommand(shellEnv, node, CLI);
  expect(command).toEqual([shim, CLI]);
  const serviceEnv = { HOME: dir, ...Object.fromEntries(environment) };
  expect(execFileSync(shim, { env: serviceEnv, encoding: "utf8" }).trim()).toBe(node);
});

test("uses a link on PATH, except one that belongs to a shell session or a version", () => {
  const { dir, env, writeScript, createLink } = createInstallation();
  const node = writeScript("node-v26.1.0/bin/node");
  for (const link of ["fnm_multishells/1_2", "profile"]) createLink(link, "node-v26.1.0");
  const PATH = ["fnm_multishells/1_2", "node-v26.1.0", "profile"].map((name) => join(dir, name, "bin")).join(":");
  expect(resolveCliCommand({ ...env, PATH }, node, CLI).command).toEqual([join(dir, "profile/bin/node"), CLI]);
});

test("runs a global package from the new Node prefix if it is there, and otherwise from the old one", () => {
  const { dir, env, writeScript, createLink } = createInstallation();
  const [oldPrefix, newPrefix] = ["installs/node/26.1.0", "installs/node/26.2.0"];
  const script = "lib/node_modules/reckond/dist/bin/reckon.cjs";
  const oldScript = writeScript(`${oldPrefix}/${script}`);
  createLink("installs/node/latest", oldPrefix);
  const { command } = resolveCliCommand(env, writeScript(`${oldPrefix}/bin/node`), oldScript);
  const runCommand = () => execFileSync(command[0], [...command.slice(1), "serve"], { encoding: "utf8" }).trim();

  writeScript(`${newPrefix}/bin/node`, 'echo new "$@"');
  createLink("installs/node/latest", newPrefix);
  expect([runCommand(), listMissingExecutables(command)]).toEqual([`new ${oldScript} serve`, []]);

  const stableScript = join(dir, "installs/node/latest", script);
  rmSync(join(dir, oldPrefix), { recursive: true });
  expect(listMissingExecutables(command)).toEqual([stableScript]);
  writeScript(`${newPrefix}/${script}`);
  expect([runCommand(), listMissingExecutables(command)]).toEqual([`new ${stableScript} serve`, []]);
});

test.each([
  ["systemd", createSystemdManager],
  ["launchd", createLaunchdManager],
])("reads missing executables with special characters from a %s definition", (_, createManager) => {
  const { dir, env } = createScratchEnvironment();
  const manager = createManager(env);
  const paths = [join(dir, "a %h $$b &<c>/node"), join(dir, 'd %% $e "f" \\g/reckon.cjs')];
  const definition = manager.render({ command: [...paths, "serve"], environment: [] });
  expect(listMissingExecutables(manager.parseCommand(definition))).toEqual(paths);
});
