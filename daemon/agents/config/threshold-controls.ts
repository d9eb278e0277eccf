import { join } from "node:path";
import type { Env } from "../../../proto/home.ts";
import { asPositiveNumber } from "../../base/json.ts";
import type { CostControls } from "../adapter.ts";
import { findSettingInFiles } from "./layers.ts";
import { nestedJsonFormat } from "./nested-json.ts";

interface ThresholdSetting extends Pick<CostControls, "getMaxThreshold"> {
  key: string;
  /** The tokens that a value of 1 stands for. */
  unit: number;
  defaultThreshold: number;
  getDirectory(env: Env): string;
  /** The agent's directory in a project. */
  projectDirectory: string;
  systemFile: string;
}

/** For an agent whose `settings.json` has a threshold, which a project's file and the system's override. */
export function createCompactionCostControls(setting: ThresholdSetting): CostControls {
  const { key, unit, getMaxThreshold } = setting;
  const getSettingsPath = (env: Env) => join(setting.getDirectory(env), "settings.json");
  return {
    ...{ variables: [], getSettingsPath, format: nestedJsonFormat, getMaxThreshold },
    readSettings(env, cwd) {
      const projectFiles = cwd === null ? [] : [join(cwd, setting.projectDirectory, "settings.json")];
      const found = findSettingInFiles([setting.systemFile, ...projectFiles, getSettingsPath(env)], key);
      const value = asPositiveNumber(found.value);
      // A fraction is written to four decimals, which is exact to the nearest thousand tokens.
      const tokens = value !== null && unit > 1 ? Math.round((value * unit) / 1000) * 1000 : value;
      const overriddenBy = found.path && found.path !== getSettingsPath(env) ? found.path : null;
      return { compactAt: { value: tokens ?? setting.defaultThreshold, overriddenBy } };
    },
    toConfigEntry: (_setting, tokens) => [key, Number((tokens / unit).toFixed(4))],
    hasPlugin: () => false,
  };
}
