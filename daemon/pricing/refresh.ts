import { DAY, HOUR } from "../../proto/duration.ts";
import type { Env } from "../../proto/home.ts";
import type { Clock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import type { PriceBook } from "./price-book.ts";

const LITELLM_URL = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

/** Downloads once a day. After a failure it keeps the current prices, and retries in an hour. */
export function createPriceRefresher(book: PriceBook, path: string, env: Env, clock: Clock, log: Log) {
  const offline = !["", "0", "false"].includes(env.RECKON_OFFLINE ?? "");
  const abort = new AbortController();
  let triedAt = -Infinity;
  return {
    async runIfDue(): Promise<void> {
      const now = clock.now();
      const getAgeMs = (at: number | null) => Math.abs(now - (at ?? -Infinity));
      if (offline || getAgeMs(book.downloadedAt) < DAY || getAgeMs(triedAt) < HOUR) return;
      triedAt = now;
      try {
        const { downloadPrices } = await import("./download.ts");
        const list = await downloadPrices(env.RECKON_PRICES_URL || LITELLM_URL, path, now, abort.signal);
        book.setDownloadedList(list);
        log.info({ models: list.models.length }, "downloaded the price list");
      } catch (error) {
        if (!abort.signal.aborted) log.warn({ why: String(error) }, "could not download the price list");
      }
    },
    stop: () => abort.abort(),
  };
}
