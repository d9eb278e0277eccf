import { getPromptSize } from "../../proto/prompt-size.ts";
import type { Spend, Tokens } from "../../proto/usage.ts";
import { roundFloatError } from "../base/statistics.ts";
import { mapTokenKinds, type Price } from "../model/price.ts";
import type { BillableRequest } from "../model/request.ts";
import { getInputTokenPrice, getRequestWeights, UsageAccumulator } from "./cost.ts";

export const computeCacheHitRatio = (tokens: Tokens): number | null =>
  getPromptSize(tokens) > 0 ? roundFloatError(tokens.cacheRead / getPromptSize(tokens)) : null;

/** Also tracks the cost by kind of token, and the cache's saving. */
export class SpendAccumulator extends UsageAccumulator {
  readonly #costs = mapTokenKinds(() => 0);
  readonly #microUsdByKind = mapTokenKinds(() => 0);
  /** What the cache saved on reads, and what it charged over the input price for writes. */
  readonly #cache = { saved: 0, premium: 0, savedMicroUsd: 0, premiumMicroUsd: 0 };

  override add(request: BillableRequest, price: Price | null, unit: number | null = null, count = 1): void {
    super.add(request, price, unit, count);
    const { input, cacheRead, cacheWrite5m, cacheWrite1h, output } = request.tokens;
    const weights = getRequestWeights(request, price, unit);
    const costs = this.#costs;
    costs.input += input * weights.input;
    costs.cacheRead += cacheRead * weights.cacheRead;
    costs.cacheWrite5m += cacheWrite5m * weights.cacheWrite5m;
    costs.cacheWrite1h += cacheWrite1h * weights.cacheWrite1h;
    costs.output += output * weights.output;

    const saved = cacheRead * (weights.input - weights.cacheRead);
    const premium =
      cacheWrite5m * (weights.cacheWrite5m - weights.input) + cacheWrite1h * (weights.cacheWrite1h - weights.input);
    const microUsd = unit ?? getInputTokenPrice(price) ?? 0;
    const byKind = this.#microUsdByKind;
    const pricedMicroUsd = price ? microUsd : 0;
    byKind.input += input * weights.input * pricedMicroUsd;
    byKind.cacheRead += cacheRead * weights.cacheRead * pricedMicroUsd;
    byKind.cacheWrite5m += cacheWrite5m * weights.cacheWrite5m * pricedMicroUsd;
    byKind.cacheWrite1h += cacheWrite1h * weights.cacheWrite1h * pricedMicroUsd;
    byKind.output += output * weights.output * pricedMicroUsd;
    const cache = this.#cache;
    cache.saved += saved;
    cache.premium += premium;
    cache.savedMicroUsd += saved * microUsd;
    cache.premiumMicroUsd += premium * microUsd;
  }

  toSpend(): Spend {
    const usage = this.toUsage();
    const { saved, premium, savedMicroUsd, premiumMicroUsd } = this.#cache;
    const toUsd = (micro: number) => (usage.usd === null ? null : roundFloatError(micro / 1e6));
    return {
      ...usage,
      costByKind: mapTokenKinds((kind) => roundFloatError(this.#costs[kind])),
      usdByKind: mapTokenKinds((kind) => roundFloatError(this.#microUsdByKind[kind] / 1e6)),
      cache: {
        hitRatio: computeCacheHitRatio(usage.tokens),
        saved: roundFloatError(saved),
        savedNet: roundFloatError(saved - premium),
        savedUsd: toUsd(savedMicroUsd),
        savedNetUsd: toUsd(savedMicroUsd - premiumMicroUsd),
      },
    };
  }
}
