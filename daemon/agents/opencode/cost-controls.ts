import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../../../proto/home.ts";
import { resolveEnvPath } from "../../../proto/home.ts";
import { asPositiveNumber } from "../../base/json.ts";
import type { CostControls, SettingInForce } from "../adapter.ts";
import { findSettingInFiles } from "../config/layers.ts";
import { splitModelReference } from "../config/model-reference.ts";
import { joinKeyPath, nestedJsonFormat } from "../config/nested-json.ts";
import { listDirectoryAndAncestors, readConfigFile } from "../config/read.ts";

const DEFAULT_BUFFER_PERCENT = 15;
const SYSTEM_DIRECTORY = process.platform === "darwin" ? "/Library/Application Support/opencode" : "/etc/opencode";

export const getConfigDirectory = (env: Env): string =>
  resolveEnvPath(env.OPENCODE_CONFIG_DIR || join(env.XDG_CONFIG_HOME || "~/.config", "opencode"), env);

/** Both are loaded. The first is the stronger. */
const listConfigPaths = (directory: string): [string, string] => [
  join(directory, "opencode.jsonc"),
  join(directory, "opencode.json"),
];

/** Within one file, an entry of `providers` replaces version 1's entry of `provider` whole, with its URL and key. */
const hasVersion1Providers = (path: string) =>
  Object.keys(readConfigFile(path, nestedJsonFormat)).some((key) => key.startsWith("provider."));

function getSettingsPath(env: Env): string {
  const files = listConfigPaths(getConfigDirectory(env));
  const editable = files.filter((path) => !hasVersion1Providers(path));
  return editable.find((path) => existsSync(path)) ?? editable[0] ?? files[0];
}

function buildModelLimitKey(
  section: "providers" | "provider",
  model: string | null,
  limit: "input" | "context",
): string {
  const [provider, modelId] = splitModelReference(model);
  return joinKeyPath(section, provider, "models", modelId, "limit", limit);
}

/** OpenCode 2 compacts at a model's input limit less a buffer. The buffer is for all models, so the limit is edited. */
export const opencodeCostControls: CostControls = {
  ...{ isPerModel: true, variables: ["OPENCODE_CONFIG"], getSettingsPath, format: nestedJsonFormat },
  readSettings: (env, cwd, model) => ({ compactAt: readCompactionThreshold(env, cwd, model) }),
  getMaxThreshold: (window) => inputLimitToThreshold(window, undefined),
  toConfigEntry: (_setting, tokens, env, model) => [
    buildModelLimitKey("providers", model, "input"),
    thresholdToInputLimit(tokens, findCompactionBuffer(listConfigLayerPaths(env, null)).value),
  ],
  hasPlugin: () => false,
};

/** Strongest first. */
function listConfigLayerPaths(env: Env, cwd: string | null): string[] {
  const directories = cwd === null ? [] : listDirectoryAndAncestors(cwd);
  return [
    ...[SYSTEM_DIRECTORY, ...directories.map((path) => join(path, ".opencode")), ...directories].flatMap(
      listConfigPaths,
    ),
    ...(env.OPENCODE_CONFIG ? [resolveEnvPath(env.OPENCODE_CONFIG, env)] : []),
    ...listConfigPaths(getConfigDirectory(env)),
  ];
}

/** A number of tokens, or a share of the limit such as "20%". */
const findCompactionBuffer = (layers: string[]) =>
  findSettingInFiles(layers, "compaction.buffer", "compaction.reserved");

const getUsablePercent = (buffer: unknown) => 100 - (Number.parseFloat(String(buffer)) || DEFAULT_BUFFER_PERCENT);

const inputLimitToThreshold = (limit: number, buffer: unknown): number =>
  typeof buffer === "number"
    ? limit > buffer
      ? limit - buffer
      : inputLimitToThreshold(limit, undefined)
    : Math.ceil((limit * getUsablePercent(buffer)) / 100);

const thresholdToInputLimit = (threshold: number, buffer: unknown) =>
  typeof buffer === "number" ? threshold + buffer : Math.floor((threshold * 100) / getUsablePercent(buffer));

function readCompactionThreshold(env: Env, cwd: string | null, model: string | null): SettingInForce<number> {
  if (model === null)
    return { value: Infinity, overriddenBy: null, blocker: "OpenCode 1 has no compaction setting for one model alone" };
  const [layers, userFile] = [listConfigLayerPaths(env, cwd), getSettingsPath(env)];
  const auto = findSettingInFiles(layers, "compaction.auto");
  if (auto.value === false) return { value: Infinity, overriddenBy: `compaction.auto in ${auto.path}` };
  const findLimit = (limit: "input" | "context") =>
    findSettingInFiles(
      layers,
      buildModelLimitKey("providers", model, limit),
      buildModelLimitKey("provider", model, limit),
    );
  const [input, buffer] = [findLimit("input"), findCompactionBuffer(layers)];
  const limit = Math.min(...[input, findLimit("context")].map(({ value }) => asPositiveNumber(value) ?? Infinity));
  const value = inputLimitToThreshold(limit, buffer.value);
  if (input.path && layers.indexOf(input.path) < layers.indexOf(userFile)) return { value, overriddenBy: input.path };
  const inForce = { value, overriddenBy: null };
  if (hasVersion1Providers(userFile))
    return { ...inForce, blocker: `"providers" would replace "provider" in ${userFile}; move that to opencode.json` };
  return buffer.value === findCompactionBuffer(listConfigLayerPaths(env, null)).value
    ? inForce
    : { ...inForce, blocker: `the compaction buffer in ${buffer.path} would be subtracted from the edited limit` };
}
