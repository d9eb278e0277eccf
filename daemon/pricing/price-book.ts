import { readFileSync } from "node:fs";
import type { PriceOverride, Settings } from "../../proto/settings.ts";
import { version } from "../../proto/version.ts";
import { getNonMeteredBillingKind } from "../model/billing.ts";
import type { Price, PriceLookup } from "../model/price.ts";
import { mapTokenKinds, replaceBaseRates } from "../model/price.ts";
import { findPriceAt, getBundledPrices, type PriceHistory } from "./bundled.ts";
import { getModelWeights } from "./cost.ts";
import { getRegionalMultiplier, normalizeModelId } from "./model-id.ts";
import { repairImplausibleRates } from "./plausibility.ts";
import { getDefaultSurcharges } from "./surcharges.ts";

/** What `prices.json` holds. */
export interface PriceList {
  downloadedAt: number;
  models: [string, Price][];
}

/** Finds a model's price: the user's own, else the downloaded one, else the bundled one. */
export class PriceBook {
  downloadedAt: number | null = null;
  #downloaded = new Map<string, Price>();
  #overrides: Settings["prices"] = {};
  readonly #resolved = new Map<string, PriceHistory>();

  /** Loads the last download. If it cannot be read, the bundled prices apply until the next one. */
  load(path: string): void {
    try {
      this.setDownloadedList(JSON.parse(readFileSync(path, "utf8")));
    } catch {}
  }

  setDownloadedList({ downloadedAt, models }: PriceList): void {
    this.#downloaded = new Map(models);
    this.downloadedAt = downloadedAt;
    this.#resolved.clear();
  }

  setOverrides(overrides: Settings["prices"]): void {
    this.#overrides = overrides;
    this.#resolved.clear();
  }

  /** Changes whenever a model may have gained a price. */
  get version(): string {
    return [version, this.downloadedAt, ...Object.keys(this.#overrides)].join(" ");
  }

  readonly getPrice: PriceLookup = (model, at) => {
    let history = this.#resolved.get(model);
    if (!history) {
      history = this.#resolvePriceHistory(model);
      this.#resolved.set(model, history);
    }
    return history.length === 1 ? (history[0]?.price ?? null) : findPriceAt(history, at);
  };

  #resolvePriceHistory(model: string): PriceHistory {
    const id = normalizeModelId(model);
    if (getNonMeteredBillingKind(model) === "local")
      return [{ from: -Infinity, price: applyPriceOverride(id, undefined, this.#overrides[model] ?? { input: 0 }) }];
    const history = getBundledPrices(id);
    // The download gives today's price. Requests from before a known change keep the price they had.
    const [listed, bundled] = [this.#downloaded.get(id), history.at(-1)?.price];
    const downloaded = listed && !bundled?.variesByHour && repairImplausibleRates(listed, bundled);
    if (downloaded) history.push({ from: history.pop()?.from ?? -Infinity, price: downloaded });

    const overrides = Object.entries(this.#overrides);
    const override =
      overrides.find(([name]) => name === model) ?? overrides.find(([name]) => normalizeModelId(name) === id);
    if (override) return [{ from: -Infinity, price: applyPriceOverride(id, history.at(-1)?.price, override[1]) }];
    const premium = getRegionalMultiplier(model);
    return history.map(({ price, ...period }) => ({
      ...period,
      price:
        premium === 1
          ? price
          : replaceBaseRates(
              price,
              mapTokenKinds((kind) => price.rates[kind] * premium),
            ),
    }));
  }
}

/** Rates that an override leaves out keep their proportion to the input price. */
function applyPriceOverride(id: string, listed: Price | undefined, override: PriceOverride): Price {
  const weights = getModelWeights(listed ?? null);
  const rates = mapTokenKinds((kind) => override[kind] ?? override.input * weights[kind]);
  return listed
    ? replaceBaseRates(listed, rates)
    : { rates, longContext: null, window: null, ...getDefaultSurcharges(id) };
}
