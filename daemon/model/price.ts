import type { Tokens } from "../../proto/usage.ts";
import type { ServiceMode } from "./events.ts";

/** A value for each kind of token: dollars per million, or a weight. */
export type Rates = Record<keyof Tokens, number>;

/** A prompt above this size pays these rates on the whole request, unless it reaches the next tier. */
export interface PriceTier {
  above: number;
  rates: Rates;
  longContext?: PriceTier | null;
}

export interface Price {
  rates: Rates;
  longContext: PriceTier | null;
  /** Price multipliers by service mode, and for US-only inference. */
  modes: Partial<Record<ServiceMode, number>>;
  usOnly: number;
  /** Dollars per search. */
  webSearch: number;
  window: number | null;
  /** The model has other rates at other times of day. */
  variesByHour?: boolean;
}

export const defaultWeights: Rates = { input: 1, cacheRead: 0.1, cacheWrite5m: 1.25, cacheWrite1h: 2, output: 5 };

export function mapTokenKinds(getRate: (kind: keyof Tokens) => number): Rates {
  return {
    input: getRate("input"),
    cacheRead: getRate("cacheRead"),
    cacheWrite5m: getRate("cacheWrite5m"),
    cacheWrite1h: getRate("cacheWrite1h"),
    output: getRate("output"),
  };
}

/** The same price with other base rates; the long-context rates move in proportion. */
export function replaceBaseRates(price: Price, rates: Rates): Price {
  const scaleRates = (long: Rates) =>
    mapTokenKinds((kind) => (price.rates[kind] > 0 ? (long[kind] * rates[kind]) / price.rates[kind] : rates[kind]));
  const scaleTier = (tier?: PriceTier | null): PriceTier | null =>
    tier ? { above: tier.above, rates: scaleRates(tier.rates), longContext: scaleTier(tier.longContext) } : null;
  return { ...price, rates, longContext: scaleTier(price.longContext) };
}

export type PriceLookup = (model: string, at: number) => Price | null;
