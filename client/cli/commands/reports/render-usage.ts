import {
  formatCompact,
  formatCount,
  formatInteger,
  formatListPrice,
  formatLocalTime,
  formatPercent,
  formatSetPriceHint,
  formatUsd,
  getPricedUsd,
  TOKEN_KINDS,
} from "../../../../proto/format.ts";
import { getPromptSize } from "../../../../proto/prompt-size.ts";
import type { ReportHeader, Spend, Unattributed, Usage, UsageReport } from "../../../../proto/usage.ts";
import type { Block, Table } from "../../output/blocks.ts";
import { computeShareOfTotal, describeUsageTotal, formatUsdOrTokens } from "../../output/money.ts";
import { TRANSCRIPT_LOCATION_HINT } from "../settings/render.ts";
import { formatTimeWindow, renderExcludedSourcesNotice } from "./render-regimes.ts";

/** Rows past this are summed in one, unless they are periods. */
const MAX_ROWS = 20;

interface GroupOptions {
  by?: string;
  limit?: number;
}

export function buildUsageReportBlocks(report: UsageReport, { by, limit }: GroupOptions): Block[] {
  if (report.requests === 0) return [renderNoRequestsMessage(report)];
  const [table, hiddenNote] =
    by === undefined ? [buildTokenKindTable(report)] : buildGroupedUsageTable(report, { by, limit }, by === "session");
  const costliestSession = by === "session" && report.groups?.[0]?.key;
  return [
    renderTotalHeadline(report, report),
    table,
    [
      hiddenNote,
      costliestSession && `To see why one cost what it did: reckon session ${costliestSession.slice(0, 13)}`,
      ...listUsageCaveats(report, report),
      report.unattributed && renderUnattributedUsageNotice(report.unattributed),
    ]
      .filter(Boolean)
      .join("\n"),
  ];
}

/** The table, and a note on the rows that it leaves out. */
export function buildGroupedUsageTable(
  report: Usage & Pick<UsageReport, "groups">,
  { by = "", limit = MAX_ROWS }: GroupOptions,
  showsSessions = false,
): [Table, string | false] {
  const keyNames = by.split(",").map((name) => name.trim());
  const groups = report.groups ?? [];
  const shown = /^(day|week|month)/.test(by) ? groups : groups.slice(0, limit);
  const rows = shown.map((group) => [
    ...[group.key, group.secondKey].slice(0, keyNames.length).map((key) => key ?? "(none)"),
    `${group.lowerBound ? "≥ " : ""}${formatListPrice(group)}`,
    formatPercent(getPricedUsd(group) / (getPricedUsd(report) || 1)),
    formatInteger(group.requests),
    ...(showsSessions
      ? [group.lastActiveAt ? formatLocalTime(group.lastActiveAt) : "-", group.project ?? "-"]
      : [formatCompact(getPromptSize(group.tokens)), formatCompact(group.tokens.output)]),
  ]);
  const hiddenUsd = groups.slice(shown.length).reduce((sum, group) => sum + getPricedUsd(group), 0);
  const lastHeadings = showsSessions ? ["last active", "project"] : [">tokens in", ">tokens out"];
  return [
    { headings: [...keyNames, ">spent", ">share", ">requests", ...lastHeadings], rows },
    shown.length < groups.length &&
      `${formatInteger(groups.length - shown.length)} more cost ${formatUsd(hiddenUsd)}; --limit shows them.`,
  ];
}

export const renderTotalHeadline = (total: Usage, header: Pick<ReportHeader, "since" | "until">): string =>
  `${describeUsageTotal(total)} ${formatTimeWindow(header)}.`;

export const buildTokenKindTable = (total: Spend, title?: string): Table => ({
  title,
  headings: ["kind of token", ">spent", ">share", ">tokens"],
  rows: TOKEN_KINDS.filter(([kind]) => total.tokens[kind] > 0).map(([kind, name]) => {
    const amounts = {
      cost: total.costByKind[kind],
      usd: getPricedUsd(total) > 0 ? (total.usdByKind?.[kind] ?? null) : null,
      share: total.costByKind[kind] / total.cost,
    };
    return [
      name,
      formatUsdOrTokens(amounts),
      formatPercent(computeShareOfTotal(amounts, total)),
      formatInteger(total.tokens[kind]),
    ];
  }),
});

/** Only what changes how the total must be read. */
export const listUsageCaveats = (
  { unpriced, lowerBound, notBilledByToken = [] }: Usage,
  { otherSources, transcriptsWithoutCalls }: Partial<ReportHeader>,
): string[] =>
  [
    lowerBound && '"At least", because the transcripts under-report some requests, or cannot be read in full.',
    ...notBilledByToken.map(({ model, billing }) =>
      billing === "local"
        ? `${model} is local, and counts as $0.`
        : `${model} is paid by subscription; its dollars are the list price.`,
    ),
    unpriced &&
      `No price for ${unpriced.models.join(", ")} (${formatCount(unpriced.requests, "request")}). ${formatSetPriceHint(unpriced.models)}`,
    transcriptsWithoutCalls &&
      `The tool calls of ${formatCount(transcriptsWithoutCalls, "transcript")} are missing: the files were deleted or unreadable after only their totals had been read.`,
    otherSources && renderExcludedSourcesNotice(otherSources),
  ].filter((line) => typeof line === "string");

export function renderNoRequestsMessage(heading: ReportHeader): string {
  const { since, until, lastActiveAt } = heading;
  if (heading.otherSources) return `No requests match. ${renderExcludedSourcesNotice(heading.otherSources)}`;
  if (lastActiveAt === null) return `No requests: no transcript was found. ${TRANSCRIPT_LOCATION_HINT}`;
  const why =
    since !== null && lastActiveAt < since
      ? `The last session was active at ${formatLocalTime(lastActiveAt)}.`
      : 'To list the values of a filter, group by it, as in "reckon usage --by branch".';
  return `No requests ${since || until ? formatTimeWindow(heading) : "match"}. ${why}`;
}

export const renderCacheHitRatio = ({ cache }: Pick<Spend, "cache">): string =>
  `The vendor's prompt cache served ${formatPercent(cache.hitRatio ?? 0)} of the input.`;

export const renderUnattributedUsageNotice = ({ sessions, cost, usd }: Unattributed): string =>
  `Not counted above: at least ${formatUsdOrTokens({ cost, usd })} for session titles and other background requests, which only Claude Code's own total shows, in ${formatCount(sessions, "session")}.`;
