import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { type Env, resolveEnvPath } from "../../proto/home.ts";
import { readAndFillTemplate, runServiceManagerCommand, type ServiceManager } from "./init-system.ts";

const UNIT = "reckon.service";

/** Specifiers are expanded even inside quotes. */
const quoteUnitFileWord = (word: string) => `"${word.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;

const runSystemctl = (...args: string[]) => runServiceManagerCommand("systemctl", "--user", ...args);

/** Clears the failed state and the start counter. It fails harmlessly if the unit is not loaded. */
const resetFailedState = () => spawnSync("systemctl", ["--user", "reset-failed", UNIT]);

export function createSystemdManager(env: Env): ServiceManager {
  const file = join(resolveEnvPath(env.XDG_CONFIG_HOME || "~/.config", env), "systemd/user", UNIT);
  return {
    file,
    render({ command: [node = "", ...args], environment }) {
      if (/["'\\]/.test(node)) throw new Error(`systemd cannot run ${node}: its path has a quote or a backslash`);
      // Variables are expanded in arguments, but neither in the program's path nor in Environment.
      const words = [node, ...args.map((word) => word.split("$").join("$$"))];
      const variables = environment.map(([name, value]) => `Environment=${quoteUnitFileWord(`${name}=${value}`)}`);
      return readAndFillTemplate(`systemd/${UNIT}`, {
        COMMAND: words.map(quoteUnitFileWord).join(" "),
        ENVIRONMENT: variables.join("\n"),
      });
    },
    parseCommand(definition) {
      const line = /^ExecStart=(.*)$/m.exec(definition)?.[1] ?? "";
      return Array.from(line.matchAll(/"((?:\\.|[^"\\])*)"/g), ([, quoted = ""], index) => {
        const word = quoted.replace(/\\(.)/g, "$1").replaceAll("%%", "%");
        return index === 0 ? word : word.split("$$").join("$");
      });
    },
    async start() {
      runSystemctl("daemon-reload");
      runSystemctl("enable", UNIT);
      resetFailedState();
      runSystemctl("restart", UNIT);
    },
    async remove() {
      try {
        runSystemctl("disable", "--now", UNIT);
      } finally {
        rmSync(file);
      }
      runSystemctl("daemon-reload");
      resetFailedState();
    },
    isRunning: () => spawnSync("systemctl", ["--user", "is-active", UNIT]).status === 0,
    logCommand: (lines, follow) => [
      "journalctl",
      ...[`--user-unit=${UNIT}`, "--output=cat", "--no-pager", `--lines=${lines}`],
      ...(follow ? ["--follow"] : []),
    ],
  };
}
