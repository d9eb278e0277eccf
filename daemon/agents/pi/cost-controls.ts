import { join } from "node:path";
import type { Env } from "../../../proto/home.ts";
import type { CostControls, SettingInForce } from "../adapter.ts";
import { findSettingInFiles } from "../config/layers.ts";
import { joinKeyPath, nestedJsonFormat } from "../config/nested-json.ts";
import { getPiDirectory } from "./directory.ts";
import { readModelWindow } from "./model-window.ts";

const DEFAULT_RESERVE = 16_384;
const GENERAL_KEY = "compaction.reserveTokens";

const getSettingsPath = (env: Env) => join(getPiDirectory(env), "settings.json");
const getModelReserveKey = (model: string | null) =>
  joinKeyPath("compaction", "modelOverrides", model ?? "", "reserveTokens");

/** Pi compacts at a model's window less a reserve. A general reserve would exceed the windows of smaller models. */
export const piCostControls: CostControls = {
  ...{ isPerModel: true, variables: [], getSettingsPath, format: nestedJsonFormat },
  readSettings: (env, cwd, model) => ({ compactAt: readCompactionThreshold(env, cwd, model) }),
  // The price list's window may differ from Pi's, and `readSettings` already caps the threshold at Pi's.
  getMaxThreshold: () => Infinity,
  toConfigEntry(_setting, tokens, env, model) {
    const window = readModelWindow(env, model);
    if (window === null || window < tokens) throw new RangeError(`model ${model} has no window above ${tokens} tokens`);
    return [getModelReserveKey(model), window - tokens];
  },
  hasPlugin: () => false,
};

function readCompactionThreshold(env: Env, cwd: string | null, model: string | null): SettingInForce<number> {
  const [window, userFile] = [readModelWindow(env, model), getSettingsPath(env)];
  if (window === null) {
    const blocker = `the window that Pi assumes for ${model ?? "its model"} is unknown; put pi on PATH, or set its contextWindow in models.json`;
    return { value: Infinity, overriddenBy: null, blocker };
  }
  const paths = [...(cwd === null ? [] : [join(cwd, ".pi/settings.json")]), userFile];
  const enabled = findSettingInFiles(paths, "compaction.enabled");
  if (enabled.value === false) return { value: window, overriddenBy: `compaction.enabled in ${enabled.path}` };
  const reserveToThreshold = (reserve: unknown) =>
    Math.max(0, window - (typeof reserve === "number" ? reserve : DEFAULT_RESERVE));
  const own = findSettingInFiles(paths, getModelReserveKey(model));
  if (own.path) return { value: reserveToThreshold(own.value), overriddenBy: own.path === userFile ? null : own.path };
  const general = findSettingInFiles(paths, GENERAL_KEY);
  const inForce = { value: reserveToThreshold(general.value), overriddenBy: null };
  // A model's reserve in the user's file takes precedence over a project's general one.
  return inForce.value === reserveToThreshold(findSettingInFiles([userFile], GENERAL_KEY).value)
    ? inForce
    : { ...inForce, blocker: `the edit would override ${GENERAL_KEY} in ${general.path}` };
}
