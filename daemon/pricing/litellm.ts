import { asArray, asObject, asPositiveNumber, type JsonObject } from "../base/json.ts";
import { roundFloatError } from "../base/statistics.ts";
import type { Price, PriceTier, Rates } from "../model/price.ts";
import { mapTokenKinds } from "../model/price.ts";
import { normalizeModelId } from "./model-id.ts";
import { getDefaultSurcharges } from "./surcharges.ts";

const FIELDS: Record<keyof Rates, string> = {
  input: "input_cost_per_token",
  cacheRead: "cache_read_input_token_cost",
  cacheWrite5m: "cache_creation_input_token_cost",
  cacheWrite1h: "cache_creation_input_token_cost_above_1hr",
  output: "output_cost_per_token",
};

/** LiteLLM's list, by normalized id. Of several entries for a model, the vendor's own is used. */
export function parseLiteLlmPrices(list: unknown): [string, Price][] {
  const best = new Map<string, { rank: number; price: Price }>();
  for (const [id, value] of Object.entries(asObject(list))) {
    const entry = asObject(value);
    const provider = entry.litellm_provider;
    const model = normalizeModelId(id);
    const isVendor = provider === "anthropic" || provider === "openai" || provider === undefined;
    // Resellers list these two vendors' models at other prices.
    if (!isVendor && (/^(claude|gpt|codex|o\d)/.test(model) || id.split("/").length > 2)) continue;
    const price = parsePrice(model, entry);
    // DashScope is Alibaba's own API.
    const family = provider === "dashscope" ? "qwen" : String(provider);
    const rank = (isVendor ? 0 : 1000) + (model.startsWith(family) ? 0 : 500) + id.length;
    if (price && rank < (best.get(model)?.rank ?? Infinity)) best.set(model, { rank, price });
  }
  return Array.from(best, ([model, { price }]) => [model, price]);
}

function readRatePerMillion(entry: JsonObject, field: string): number | null {
  const perToken = asPositiveNumber(entry[field]);
  return perToken === null ? null : roundFloatError(perToken * 1e6);
}

function parseRates(model: string, entry: JsonObject): Rates | null {
  const [input, output] = [readRatePerMillion(entry, FIELDS.input), readRatePerMillion(entry, FIELDS.output)];
  // The list writes 0 for "unknown" as well as for "free".
  if (input === null || output === null) return null;
  const isClaude = model.startsWith("claude");
  const cacheWrite5m = readRatePerMillion(entry, FIELDS.cacheWrite5m) ?? input * (isClaude ? 1.25 : 1);
  const cacheWrite1h = readRatePerMillion(entry, FIELDS.cacheWrite1h) ?? (isClaude ? input * 2 : cacheWrite5m);
  return { input, cacheRead: readRatePerMillion(entry, FIELDS.cacheRead) ?? input, cacheWrite5m, cacheWrite1h, output };
}

/** From fields such as `input_cost_per_token_above_200k_tokens`. */
function parseSuffixedTiers(model: string, entry: JsonObject): PriceTier | null {
  const rates = parseRates(model, entry);
  if (!rates) return null;
  const tier = Object.keys(entry).flatMap((key) => /^input_cost_per_token(_above_(\d+)k_tokens)$/.exec(key) ?? []);
  const [, suffix, thousands] = tier;
  const longInput = readRatePerMillion(entry, `${FIELDS.input}${suffix}`);
  if (longInput === null) return { above: 0, rates };
  const longRates = mapTokenKinds(
    (kind) => readRatePerMillion(entry, `${FIELDS[kind]}${suffix}`) ?? (rates[kind] * longInput) / rates.input,
  );
  return { above: 0, rates, longContext: { above: Number(thousands) * 1000, rates: longRates } };
}

/** From `tiered_pricing`, whose ranges of prompt sizes must be consecutive from `above`. null if any is invalid. */
function parseRangeTiers(model: string, [first, ...rest]: readonly unknown[], above: number): PriceTier | null {
  const entry = asObject(first);
  const [[start, end], rates] = [asArray(entry.range), parseRates(model, entry)];
  if (!rates || start !== above || typeof end !== "number") return null;
  if (rest.length === 0) return { above, rates };
  const longContext = parseRangeTiers(model, rest, end);
  return longContext && { above, rates, longContext };
}

function parsePrice(model: string, entry: JsonObject): Price | null {
  const baseTier = parseRangeTiers(model, asArray(entry.tiered_pricing), 0) ?? parseSuffixedTiers(model, entry);
  if (!baseTier) return null;
  const { rates, longContext = null } = baseTier;
  const defaults = getDefaultSurcharges(model);
  const special = asObject(entry.provider_specific_entry);
  const getModeMultiplier = (mode: "priority" | "flex") => {
    const modeInput = readRatePerMillion(entry, `${FIELDS.input}_${mode}`);
    return modeInput === null ? (defaults.modes[mode] ?? 1) : roundFloatError(modeInput / rates.input);
  };
  return {
    rates,
    longContext,
    modes: {
      fast: asPositiveNumber(special.fast) ?? defaults.modes.fast ?? 1,
      priority: getModeMultiplier("priority"),
      flex: getModeMultiplier("flex"),
    },
    usOnly: asPositiveNumber(special.us) ?? defaults.usOnly,
    webSearch:
      asPositiveNumber(asObject(entry.search_context_cost_per_query).search_context_size_medium) ?? defaults.webSearch,
    window: asPositiveNumber(entry.max_input_tokens),
  };
}
