import { join } from "node:path";
import type { Env } from "../../../proto/home.ts";
import { asObject, asPositiveNumber } from "../../base/json.ts";
import type { CostControls } from "../adapter.ts";
import { listDirectoryAndAncestors, readConfigFile } from "../config/read.ts";
import { tomlFormat } from "../config/toml.ts";
import { getCodexHomes } from "./source.ts";

export const LIMIT_KEY = "model_auto_compact_token_limit";

const getSettingsPath = (env: Env) => join(getCodexHomes(env)[0] ?? "", "config.toml");

export const codexCostControls: CostControls = {
  variables: [],
  getSettingsPath,
  format: tomlFormat,
  readSettings(env, cwd) {
    const userConfig = readConfigFile(getSettingsPath(env), tomlFormat);
    const directories = cwd === null ? [] : listDirectoryAndAncestors(cwd);
    // An untrusted project's configuration is ignored.
    const trustedDepth =
      directories.findLastIndex(
        (directory) => asObject(asObject(userConfig.projects)[directory]).trust_level === "trusted",
      ) + 1;
    for (const path of directories.slice(0, trustedDepth).map((directory) => join(directory, ".codex/config.toml"))) {
      const limit =
        path === getSettingsPath(env) ? null : asPositiveNumber(readConfigFile(path, tomlFormat)[LIMIT_KEY]);
      if (limit !== null) return { compactAt: { value: limit, overriddenBy: path } };
    }
    return { compactAt: { value: asPositiveNumber(userConfig[LIMIT_KEY]) ?? Infinity, overriddenBy: null } };
  },
  // It logs 95% of the model's window, and compacts at 90%.
  getMaxThreshold: (window) => Math.round((window * 90) / 95),
  toConfigEntry: (_setting, value) => [LIMIT_KEY, value],
  hasPlugin: () => false,
};
