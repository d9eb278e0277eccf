import type { Billing, Tokens, Usage } from "../../proto/usage.ts";
import { roundFloatError, sumBy } from "../base/statistics.ts";
import { getNonMeteredBillingKind } from "../model/billing.ts";
import { defaultWeights, mapTokenKinds, type Price, type PriceTier, type Rates } from "../model/price.ts";
import type { BillableRequest } from "../model/request.ts";
import { getBilledPromptSize } from "../model/request.ts";

export const sumTokensAtRates = (tokens: Tokens, rates: Rates): number =>
  tokens.input * rates.input +
  tokens.cacheRead * rates.cacheRead +
  tokens.cacheWrite5m * rates.cacheWrite5m +
  tokens.cacheWrite1h * rates.cacheWrite1h +
  tokens.output * rates.output;

export const getRatesForPrompt = ({ rates, longContext }: Omit<PriceTier, "above">, prompt: number): Rates =>
  longContext && prompt > longContext.above ? getRatesForPrompt(longContext, prompt) : rates;

/** The price of one input token, which is the unit of cost. null if the model is unpriced or free. */
export const getInputTokenPrice = (price: Price | null): number | null => price?.rates.input || null;

/** Each kind's price over the model's standard input price, for a prompt of this size. */
export function getModelWeights(price: Price | null, prompt = 0): Rates {
  const unit = getInputTokenPrice(price);
  if (!price || !unit) return defaultWeights;
  return mapTokenKinds((kind) => roundFloatError(getRatesForPrompt(price, prompt)[kind] / unit));
}

/** A string that was decoded from the store is slow as a property key, so the usual mode is compared instead. */
export const getSurchargeMultiplier = ({ mode, usOnly }: BillableRequest, price: Price) =>
  (mode === "standard" ? 1 : (price.modes[mode] ?? 1)) * (usOnly ? price.usOnly : 1);

/** Millionths of a dollar for a request's tokens. */
const computeMicroUsd = (request: BillableRequest, price: Price): number =>
  sumTokensAtRates(request.tokens, getRatesForPrompt(price, getBilledPromptSize(request))) *
  getSurchargeMultiplier(request, price);

export const computeUsd = (request: BillableRequest, price: Price): number =>
  computeMicroUsd(request, price) / 1e6 + request.webSearches * price.webSearch;

/** Consecutive requests mostly share a price, so the last result is cached. */
let cachedWeights = { rates: defaultWeights, scale: 1, weights: defaultWeights };

/** The weight of each kind of token in this request, in input tokens priced at `unit`; by default its own model's. */
export function getRequestWeights(request: BillableRequest, price: Price | null, unit: number | null = null): Rates {
  const unitPrice = unit ?? getInputTokenPrice(price);
  if (!price || !unitPrice) return defaultWeights;
  const rates = getRatesForPrompt(price, getBilledPromptSize(request));
  const scale = getSurchargeMultiplier(request, price) / unitPrice;
  if (rates !== cachedWeights.rates || scale !== cachedWeights.scale)
    cachedWeights = { rates, scale, weights: mapTokenKinds((kind) => rates[kind] * scale) };
  return cachedWeights.weights;
}

/** A request's cost in input tokens priced at `unit`; by default its own model's. */
export function computeInputEquivalentCost(
  request: BillableRequest,
  price: Price | null,
  unit: number | null = null,
): number {
  const unitPrice = unit ?? getInputTokenPrice(price);
  return price && unitPrice
    ? computeMicroUsd(request, price) / unitPrice
    : sumTokensAtRates(request.tokens, defaultWeights);
}

/** Sums requests. One unpriced request makes the dollar total null. */
export class UsageAccumulator {
  requests = 0;
  readonly #tokens: Tokens = mapTokenKinds(() => 0);
  #cost = 0;
  #microUsd = 0;
  #lowerBound = false;
  readonly #unpriced = new Map<string, number>();
  #billingByModel: Map<string, Billing> | undefined;

  /** `request` may be the sum of `count` requests that share a price. */
  add(request: BillableRequest, price: Price | null, unit: number | null = null, count = 1): void {
    const sum = this.#tokens;
    const { tokens } = request;
    this.requests += count;
    sum.input += tokens.input;
    sum.cacheRead += tokens.cacheRead;
    sum.cacheWrite5m += tokens.cacheWrite5m;
    sum.cacheWrite1h += tokens.cacheWrite1h;
    sum.output += tokens.output;
    this.#cost += computeInputEquivalentCost(request, price, unit);
    this.#lowerBound ||= request.lowerBound;
    const billing = getNonMeteredBillingKind(request.model);
    if (billing) this.#billingByModel = (this.#billingByModel ?? new Map()).set(request.model, billing);
    if (price) this.#microUsd += computeMicroUsd(request, price) + request.webSearches * price.webSearch * 1e6;
    else this.#unpriced.set(request.model, (this.#unpriced.get(request.model) ?? 0) + count);
  }

  /** Records that a request is known to have been made, but left no usage. */
  markLowerBound(): void {
    this.#lowerBound = true;
  }

  toUsage(): Usage {
    const usd = roundFloatError(this.#microUsd / 1e6);
    const usage = {
      requests: this.requests,
      tokens: this.#tokens,
      cost: roundFloatError(this.#cost),
      lowerBound: this.#lowerBound,
      ...(this.#billingByModel && {
        notBilledByToken: Array.from(this.#billingByModel, ([model, billing]) => ({ model, billing })),
      }),
    };
    if (this.#unpriced.size === 0) return { ...usage, usd };
    const requests = sumBy([...this.#unpriced.values()], (count) => count);
    return { ...usage, usd: null, unpriced: { models: [...this.#unpriced.keys()].sort(), requests, restUsd: usd } };
  }
}

/** Drops the further fields of a report. */
export const pickUsageFields = ({
  requests,
  tokens,
  cost,
  usd,
  lowerBound,
  unpriced,
  notBilledByToken,
}: Usage): Usage => ({
  requests,
  tokens,
  cost,
  usd,
  lowerBound,
  ...(unpriced && { unpriced }),
  ...(notBilledByToken && { notBilledByToken }),
});
