import type { ModelPrice } from "@pydantic/genai-prices";
import { DAY } from "../../proto/duration.ts";
import type { Price, Rates } from "../model/price.ts";
import { catalogue } from "./catalogue.ts";
import { recentModels } from "./recent-models.ts";
import { getDefaultSurcharges } from "./surcharges.ts";

/** A model's prices over time. Of those that apply, the last wins. `timeOfDay` is in milliseconds from midnight UTC. */
export type PriceHistory = { from: number; timeOfDay?: { start: number; end: number }; price: Price }[];

/** The prices that ship with reckon, for a normalised id. Empty if it is unknown. */
export function getBundledPrices(model: string): PriceHistory {
  const recent = recentModels.get(model);
  if (recent) return [{ from: -Infinity, price: recent }];
  const info = catalogue.models[catalogue.indexesByName.find(([name]) => name === model)?.[1] ?? -1];
  if (!info) return [];
  const periods = Array.isArray(info.prices) ? info.prices : [{ constraint: undefined, prices: info.prices }];
  const variesByHour = periods.some(({ constraint }) => constraint?.type === "time_of_date");
  const history: PriceHistory = [];
  for (const { constraint, prices } of periods.filter(({ prices }) => prices.input_mtok !== undefined)) {
    const price = { ...toPrice(model, prices, info.context_window ?? null), ...(variesByHour && { variesByHour }) };
    if (constraint?.type === "time_of_date") {
      const timeOfDay = { start: parseTimeOfDay(constraint.start_time), end: parseTimeOfDay(constraint.end_time) };
      history.push({ from: history.at(-1)?.from ?? -Infinity, timeOfDay, price });
    } else history.push({ from: constraint ? Date.parse(constraint.start_date) : -Infinity, price });
  }
  return history;
}

const parseTimeOfDay = (time: string) => Date.parse(`1970-01-01T${time}`);

export function findPriceAt(history: PriceHistory, at: number): Price | null {
  const isWithinTimeOfDay = ({ start, end }: { start: number; end: number }) =>
    (at - start + DAY) % DAY < (end - start + DAY) % DAY;
  return (
    history.findLast(({ from, timeOfDay }) => from <= at && (!timeOfDay || isWithinTimeOfDay(timeOfDay)))?.price ?? null
  );
}

function toPrice(model: string, prices: ModelPrice, window: number | null): Price {
  const getRates = (isLongContext: boolean): Rates => {
    const getRate = (field: string) => {
      const value = prices[`${field}_mtok`];
      return typeof value === "object" ? ((isLongContext ? value.tiers[0]?.price : undefined) ?? value.base) : value;
    };
    const input = getRate("input") ?? 0;
    const cacheWrite5m = getRate("cache_write") ?? input;
    const cacheWrite1h = getRate("cache_write_1h") ?? cacheWrite5m;
    return {
      input,
      cacheRead: getRate("cache_read") ?? input,
      cacheWrite5m,
      cacheWrite1h,
      output: getRate("output") ?? 0,
    };
  };
  const above = typeof prices.input_mtok === "object" ? prices.input_mtok.tiers[0]?.start : undefined;
  const longContext = above === undefined ? null : { above, rates: getRates(true) };
  return { rates: getRates(false), longContext, window, ...getDefaultSurcharges(model) };
}
