import { roundFloatError } from "../base/statistics.ts";
import type { Price, PriceTier, Rates } from "../model/price.ts";
import { mapTokenKinds, replaceBaseRates } from "../model/price.ts";

/** The range of each rate over the input rate. Every vendor's price lies well inside it. */
const WEIGHT_RANGES: Record<keyof Rates, [min: number, max: number]> = {
  input: [1, 1],
  cacheRead: [0.002, 1],
  cacheWrite5m: [1, 2],
  cacheWrite1h: [1, 3],
  output: [0.5, 25],
};
/** A price that differs by this factor from the bundled one is an error of units, not a price change. */
const MAX_CHANGE_FACTOR = 10;

const isPlausibleRate = (rates: Rates, kind: keyof Rates) => {
  const [weight, [min, max]] = [roundFloatError(rates[kind] / rates.input), WEIGHT_RANGES[kind]];
  return min <= weight && weight <= max;
};
const arePlausibleRates = (rates: Rates) =>
  Object.values(mapTokenKinds((kind) => Number(isPlausibleRate(rates, kind)))).every(Boolean);
const isPlausibleFactor = (factor: number) => factor > 1 / MAX_CHANGE_FACTOR && factor < MAX_CHANGE_FACTOR;
const arePlausibleTiers = (tier: PriceTier | null | undefined, lowerRates: Rates): boolean =>
  !tier ||
  (arePlausibleRates(tier.rates) &&
    isPlausibleFactor(tier.rates.input / lowerRates.input) &&
    arePlausibleTiers(tier.longContext, tier.rates));

/**
 * The downloaded list has typing errors. An implausible rate keeps the bundled rate's proportion to the input price.
 * With no bundled price to fall back on, the result is null.
 */
export function repairImplausibleRates(downloaded: Price, bundled: Price | undefined): Price | null {
  const { rates, longContext, modes, usOnly } = downloaded;
  const hasPlausibleTier = arePlausibleTiers(longContext, rates);
  const hasPlausibleSurcharges = [...Object.values(modes), usOnly].every(isPlausibleFactor);
  if (!bundled) return arePlausibleRates(rates) && hasPlausibleTier && hasPlausibleSurcharges ? downloaded : null;
  const scale = rates.input / bundled.rates.input;
  // If the output rate contradicts the input rate, either may be the wrong one.
  if (!isPlausibleFactor(scale) || !isPlausibleRate(rates, "output")) return null;
  const repaired = mapTokenKinds((kind) => (isPlausibleRate(rates, kind) ? rates[kind] : bundled.rates[kind] * scale));
  if (repaired.cacheWrite1h < repaired.cacheWrite5m) repaired.cacheWrite1h = bundled.rates.cacheWrite1h * scale;
  return {
    ...downloaded,
    ...(!hasPlausibleSurcharges && { modes: bundled.modes, usOnly: bundled.usOnly }),
    rates: repaired,
    longContext: hasPlausibleTier ? longContext : replaceBaseRates(bundled, repaired).longContext,
  };
}
