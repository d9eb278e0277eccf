import type { Tokens } from "../../../proto/usage.ts";
import type { JsonObject } from "../../base/json.ts";
import type { ServiceMode } from "../../model/events.ts";
import { DamagedRecordError, readTokenCount } from "../sources/fields.ts";

/** Cache reads and writes are both inside Codex's `input_tokens`, and reasoning is inside its output. */
export function parseTokens(usage: JsonObject): Tokens {
  const cacheRead = readTokenCount(usage.cached_input_tokens);
  const cacheWrite5m = readTokenCount(usage.cache_write_input_tokens);
  const input = readTokenCount(usage.input_tokens) - cacheRead - cacheWrite5m;
  if (input < 0) throw new DamagedRecordError();
  return { input, cacheRead, cacheWrite5m, cacheWrite1h: 0, output: readTokenCount(usage.output_tokens) };
}

/** Identifies a usage object. It omits the write count, which Codex's migration adds to old lines. */
export function getUsageSignature(usage: JsonObject): string {
  return `${asCount(usage.input_tokens)} ${asCount(usage.cached_input_tokens)} ${asCount(usage.output_tokens)}`;
}

const asCount = (value: unknown) => (typeof value === "number" ? value : 0);

/** The models whose entry in Codex's catalogue offers the priority tier. */
const HAS_PRIORITY_TIER = /^codex-auto-review$|gpt-(5\.([5-9]|\d\d)|[6-9])/;

/**
 * Codex logs the configured tier, but omits it from a request to a model that lacks it. A tier with no known price
 * becomes part of the model id, so that the request is unpriced until the `prices` setting names that id.
 */
export function resolveServiceTier(tier: string | null, model: string): { model: string; mode: ServiceMode } {
  if (tier === null || tier === "default" || tier === "auto" || tier === "standard") return { model, mode: "standard" };
  if (tier === "flex") return { model, mode: "flex" };
  if (tier === "priority" || tier === "fast")
    return { model, mode: HAS_PRIORITY_TIER.test(model) ? "priority" : "standard" };
  return { model: `${model}:${tier}`, mode: "standard" };
}
