import type { Price } from "../model/price.ts";
import { getDefaultSurcharges } from "./surcharges.ts";

// Models that @pydantic/genai-prices does not list yet. docs/counting.md gives the sources.

const MODELS: [model: string, rates: Price["rates"], window: number | null][] = [
  ["claude-mythos-5", { input: 10, cacheRead: 1, cacheWrite5m: 12.5, cacheWrite1h: 20, output: 50 }, 1_000_000],
  ["claude-mythos-5-1", { input: 10, cacheRead: 0.25, cacheWrite5m: 12.5, cacheWrite1h: 20, output: 50 }, 1_000_000],
  ["glm-5-turbo", { input: 1.2, cacheRead: 0.24, cacheWrite5m: 1.2, cacheWrite1h: 1.2, output: 4 }, null],
];

export const recentModels = new Map<string, Price>(
  MODELS.map(([model, rates, window]) => [model, { rates, longContext: null, window, ...getDefaultSurcharges(model) }]),
);
