import type { UsageQuery, UsageReport } from "../../proto/usage.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { buildUsageReport } from "./usage.ts";

/** About 100,000 requests, which are summed in about 20 ms. */
const MAX_INLINE_PAGES = 5000;

export const isHistorySmall = ({ store }: EstimationContext): boolean => store.sums.countPages() <= MAX_INLINE_PAGES;

/** Runs a usage query in this process, unless the history is so large that routes would wait for it. */
export const runUsageQuery = async (
  context: EstimationContext,
  query: UsageQuery,
  importing = false,
): Promise<UsageReport> =>
  isHistorySmall(context)
    ? buildUsageReport(context, query, importing)
    : context.runScan(buildUsageReport, query, importing);
