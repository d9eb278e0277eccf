import type { Price } from "../model/price.ts";

/** What the vendors charge on top of token rates, where a price list does not say. */
export function getDefaultSurcharges(model: string): Pick<Price, "modes" | "usOnly" | "webSearch"> {
  if (model.startsWith("claude")) {
    return { modes: { fast: /^claude-opus-4-[67]$/.test(model) ? 6 : 2 }, usOnly: 1.1, webSearch: 0.01 };
  }
  return { modes: { priority: model === "gpt-5-5" ? 2.5 : 2, flex: 0.5 }, usOnly: 1, webSearch: 0.01 };
}
