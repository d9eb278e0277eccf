import { formatCompact, formatCount, formatListPrice, formatUsd, getPricedUsd } from "../../../proto/format.ts";
import type { CostShare } from "../../../proto/reports.ts";
import type { Usage } from "../../../proto/usage.ts";

/** Dollars, or input tokens where the model has no price. */
export const formatUsdOrTokens = ({ cost, usd }: { cost: number; usd: number | null }): string =>
  usd === null ? `${formatCompact(cost)} tokens` : formatUsd(usd);

export const computeShareOfTotal = ({ usd, share }: CostShare, total: Usage): number =>
  usd === null ? (share ?? 0) : usd / (getPricedUsd(total) || 1);

/** A total, marked if it is known to be short. */
export const formatTotalUsd = (usage: Usage): string =>
  `${usage.lowerBound ? "at least " : ""}${formatListPrice(usage)}`;

/** The start of a headline: "$1.20 at list price, for 3 requests". */
export function describeUsageTotal(usage: Usage): string {
  const requests = formatCount(usage.requests, "request");
  if (usage.unpriced?.requests === usage.requests) return `No price is known for the ${requests}`;
  return `${formatTotalUsd(usage).replace(/^a/, "A")} at list price, for ${requests}`;
}
