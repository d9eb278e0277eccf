import type { ReportName } from "../../../../proto/constants.ts";
import type { Output } from "../../../../proto/endpoints.ts";
import { getPricedUsd } from "../../../../proto/format.ts";
import type { Usage, UsageReport } from "../../../../proto/usage.ts";

const toUsageCsvFields = ({ usd, unpriced, requests, tokens, cost, lowerBound }: Usage) => ({
  usd,
  pricedUsd: getPricedUsd({ usd, unpriced }),
  requests,
  ...tokens,
  cost,
  lowerBound,
});

/** One row for each group, with no total, so that a spreadsheet can sum them. */
export function listUsageCsvRows(report: Usage & Pick<UsageReport, "groups">, by: string | undefined): object[] {
  const [first, second] = by?.split(",").map((name) => name.trim()) ?? [];
  if (!first) return [toUsageCsvFields(report)];
  return (report.groups ?? []).map((group) => ({
    [first]: group.key,
    ...(second && { [second]: group.secondKey }),
    ...toUsageCsvFields(group),
  }));
}

/** The main table of each report. */
export const REPORT_ROWS: { [Name in ReportName]: (report: Output<Name>) => object[] } = {
  overview: ({ modelled }) =>
    modelled.levers.map(({ usd, share, cost, ...lever }) => ({ ...lever, modelled: { usd, share, cost } })),
  breakdown: ({ measured }) => measured.tools,
  carry: ({ modelled }) =>
    modelled.results.map(({ at, session, tool, program, path, rereads, ...amounts }) => ({
      at,
      session,
      tool,
      program,
      path,
      rereads,
      modelled: amounts,
    })),
  cache: ({ measured }) => Object.entries(measured).map(([origin, totals]) => ({ origin, ...totals })),
  batching: ({ measured }) => measured.sample,
  split: ({ modelled }) => modelled.rules.map(({ excess, ...amounts }) => ({ excess, modelled: amounts })),
  join: ({ modelled }) => modelled.best.map(({ gain, usd, ...join }) => ({ ...join, modelled: { usd, gain } })),
  baselines: ({ measured }) => measured.lanes,
  regimes: ({ changes }) => changes,
};
