import { join } from "node:path";
import type { Env } from "../../../proto/home.ts";
import type { JsonObject } from "../../base/json.ts";
import { asObject } from "../../base/json.ts";
import type { CostControls, SettingInForce } from "../adapter.ts";
import { jsonFormat } from "../config/json.ts";
import { readConfigFile } from "../config/read.ts";
import { getConfigDirectories } from "./source.ts";

/** Claude Code compacts this far below its window: 20,000 tokens for the output, and a buffer. */
export const COMPACTION_MARGIN = 33_000;
const OUTPUT_RESERVE = 20_000;
export const MIN_COMPACTION_WINDOW = 100_000;
const DEFAULT_WINDOW = 400_000;

const DISABLE_VARIABLES = ["DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"];
const WINDOW_VARIABLE = "CLAUDE_CODE_AUTO_COMPACT_WINDOW";
const PERCENT_VARIABLE = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE";
const [FORCE_5M_VARIABLE, ENABLE_1H_VARIABLE] = ["FORCE_PROMPT_CACHING_5M", "ENABLE_PROMPT_CACHING_1H"];
const LIFETIME_NAMES = {
  cacheLifetime: { key: "promptCacheTtl", variable: "CLAUDE_CODE_PROMPT_CACHE_TTL" },
  subagentCacheLifetime: { key: "subagentPromptCacheTtl", variable: "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL" },
};

interface Layer {
  path: string;
  content: JsonObject;
}

const getSettingsPath = (env: Env) => join(getConfigDirectories(env)[0] ?? "", "settings.json");

export const claudeCostControls: CostControls = {
  variables: [
    ...DISABLE_VARIABLES,
    WINDOW_VARIABLE,
    PERCENT_VARIABLE,
    FORCE_5M_VARIABLE,
    ENABLE_1H_VARIABLE,
    ...Object.values(LIFETIME_NAMES).map(({ variable }) => variable),
  ],
  getSettingsPath,
  format: jsonFormat,
  readSettings(env, cwd, model) {
    const layers = new SettingsLayers(env, cwd);
    return {
      compactAt: readCompactionThreshold(layers, model),
      cacheLifetime: readCacheLifetime(layers, LIFETIME_NAMES.cacheLifetime),
      subagentCacheLifetime: readCacheLifetime(layers, LIFETIME_NAMES.subagentCacheLifetime),
    };
  },
  getMaxThreshold: (window) => window - COMPACTION_MARGIN,
  toConfigEntry: (setting, value) =>
    setting === "compactAt"
      ? ["autoCompactWindow", value + COMPACTION_MARGIN]
      : [LIFETIME_NAMES[setting].key, value === 60 ? "1h" : "5m"],
  hasPlugin: (env) =>
    Object.entries(asObject(readConfigFile(getSettingsPath(env), jsonFormat).enabledPlugins)).some(
      ([name, isEnabled]) => name.startsWith("reckon@") && isEnabled,
    ),
};

class SettingsLayers {
  /** Strongest first. */
  readonly files: Layer[];
  readonly userPath: string;
  readonly #env: Env;

  constructor(env: Env, cwd: string | null) {
    const managedDirectory =
      env.RECKON_CLAUDE_MANAGED_DIR ||
      (process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code");
    const projectPaths =
      cwd === null ? [] : ["settings.local.json", "settings.json"].map((name) => join(cwd, ".claude", name));
    this.#env = env;
    this.userPath = getSettingsPath(env);
    this.files = [join(managedDirectory, "managed-settings.json"), ...projectPaths, this.userPath].map((path) => ({
      path,
      content: readConfigFile(path, jsonFormat),
    }));
  }

  /** A settings file's `env` block beats the shell. */
  findVariable(name: string): { text: string; source: string } | undefined {
    const layer = this.files.find(({ content }) => asObject(content.env)[name] !== undefined);
    const text = layer ? String(asObject(layer.content.env)[name]) : this.#env[name];
    return text ? { text, source: `${name} in ${layer?.path ?? "your shell"}` } : undefined;
  }

  /** The source of a variable that is switched on. */
  findEnabledVariableSource(name: string): string | undefined {
    const variable = this.findVariable(name);
    return /^(1|true|yes|on)$/i.test(variable?.text ?? "") ? variable?.source : undefined;
  }
}

function readCompactionThreshold(layers: SettingsLayers, model: string | null): SettingInForce<number> {
  const switchLayer = layers.files.find(({ content }) => typeof content.autoCompactEnabled === "boolean");
  const disabledBy =
    switchLayer?.content.autoCompactEnabled === false
      ? `autoCompactEnabled in ${switchLayer.path}`
      : DISABLE_VARIABLES.map((name) => layers.findEnabledVariableSource(name)).find(Boolean);
  if (disabledBy) return { value: Infinity, overriddenBy: disabledBy };
  const { value: window, overriddenBy } = readCompactionWindow(layers, model);
  const percent = layers.findVariable(PERCENT_VARIABLE);
  const loweredThreshold = Math.floor(((window - OUTPUT_RESERVE) * Number(percent?.text)) / 100);
  return percent && loweredThreshold > 0 && loweredThreshold < window - COMPACTION_MARGIN
    ? { value: loweredThreshold, overriddenBy: percent.source }
    : { value: window - COMPACTION_MARGIN, overriddenBy };
}

function readCompactionWindow(layers: SettingsLayers, model: string | null): SettingInForce<number> {
  const variable = layers.findVariable(WINDOW_VARIABLE);
  const variableWindow = Number(variable?.text.replace(/k$/i, "000"));
  if (variable && variableWindow > 0)
    return { value: Math.max(MIN_COMPACTION_WINDOW, variableWindow), overriddenBy: variable.source };
  // The CLI ignores any other value.
  const isValidWindow = (window: unknown) => Number.isInteger(window) && Number(window) >= MIN_COMPACTION_WINDOW;
  for (const { path, content } of layers.files) {
    const [name, entry] =
      Object.entries(asObject(content.modelSettings)).find(
        ([name, entry]) =>
          model !== null &&
          isValidWindow(asObject(entry).autoCompactWindow) &&
          (model.includes(name) || name.includes(model)),
      ) ?? [];
    if (name)
      return { value: Number(asObject(entry).autoCompactWindow), overriddenBy: `modelSettings.${name} in ${path}` };
    if (isValidWindow(content.autoCompactWindow))
      return { value: Number(content.autoCompactWindow), overriddenBy: path === layers.userPath ? null : path };
  }
  return { value: DEFAULT_WINDOW, overriddenBy: null };
}

function readCacheLifetime(
  layers: SettingsLayers,
  { key, variable }: { key: string; variable: string },
): SettingInForce<number | null> {
  const toMinutes = (text: unknown) => (text === "1h" ? 60 : text === "5m" ? 5 : null);
  const forcedBy = layers.findEnabledVariableSource(FORCE_5M_VARIABLE);
  if (forcedBy) return { value: 5, overriddenBy: forcedBy };
  const found = layers.findVariable(variable);
  if (found && toMinutes(found.text)) return { value: toMinutes(found.text), overriddenBy: found.source };
  const layer = layers.files.find(({ content }) => toMinutes(content[key]));
  if (layer)
    return { value: toMinutes(layer.content[key]), overriddenBy: layer.path === layers.userPath ? null : layer.path };
  return { value: layers.findEnabledVariableSource(ENABLE_1H_VARIABLE) ? 60 : null, overriddenBy: null };
}
