import type { Settings } from "../../proto/settings.ts";
import type { Sleep } from "../base/sleep-tracker.ts";
import { computeAwakeMs } from "../base/sleep-tracker.ts";
import type { PriceBook } from "../pricing/price-book.ts";
import type { ReadContext } from "../store/context.ts";

/** The parts of a context that the daemon sends to a scan worker, since they are not in the store. */
export interface ContextSnapshot {
  settings: Settings;
  now: number;
  sleeps: Sleep[];
}

export const createReadContext = (
  { settings, now, sleeps }: ContextSnapshot,
  store: ReadContext["store"],
  { getPrice }: PriceBook,
  sources: ReadContext["sources"],
): ReadContext => ({
  store,
  settings,
  now,
  getPrice,
  sources,
  getAwakeMs: (since) => computeAwakeMs(sleeps, since, now),
});
