import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLowLimitApplication } from "../support/orchestrator.ts";
import { runCli, runCliJson } from "../support/process.ts";
import { startTrial } from "../support/tuning.ts";

test.each([["tune"], ["rollback", "c1"]])(
  "a crash at any step of %s leaves the settings and the log in agreement",
  async (...args) => {
    const { app } = await (args[0] === "tune" ? createLowLimitApplication() : startTrial());
    const [home, copy] = [app.env.RECKON_HOME, join(app.dir, "copy")];
    const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(readFileSync(new URL("../support/crash.ts", import.meta.url), "utf8"))}`;
    const env = { ...app.env, RECKON_HOME: copy };
    // The backup, the settings and the log: before and after each.
    for (let step = 1; step <= 6; step++) {
      rmSync(copy, { recursive: true, force: true });
      cpSync(home, copy, { recursive: true });
      expect((await runCli({ ...env, NODE_OPTIONS, CRASH_AT: step }, ...args)).stdout).toBe("");
      const { changes } = await runCliJson(env, "changes");
      const [state, appendLimit] = args[0] === "tune" ? ["trial", 43_500] : ["rolledBack", 35_000];
      expect(changes).toMatchObject([{ state }]);
      expect(JSON.parse(readFileSync(join(copy, "settings.json"), "utf8"))).toEqual({ appendLimit });
      expect(readFileSync(join(copy, "tune.log"), "utf8")).toBe(`${changes[0].log.join("\n")}\n`);
    }
  },
);
