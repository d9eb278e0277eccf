import type { ReportName } from "../../../../proto/constants.ts";
import type { Output } from "../../../../proto/endpoints.ts";
import {
  describeToolCall,
  formatCompact,
  formatCount,
  formatInteger,
  formatLocalTime,
  formatPercent,
  formatUsd,
} from "../../../../proto/format.ts";
import type {
  Baselines,
  Batching,
  Breakdown,
  Cache,
  Carry,
  CostShare,
  Fit,
  Join,
  Overview,
  SessionLengths,
  Split,
} from "../../../../proto/reports.ts";
import type { Forecast } from "../../../../proto/route.ts";
import type { ReportHeader, Spend } from "../../../../proto/usage.ts";
import type { Block, Table } from "../../output/blocks.ts";
import { computeShareOfTotal, formatUsdOrTokens } from "../../output/money.ts";
import { formatModelledCount } from "../../output/text.ts";
import { buildRegimeReportBlocks, renderRegimeNotice } from "./render-regimes.ts";
import {
  buildTokenKindTable,
  listUsageCaveats,
  renderCacheHitRatio,
  renderNoRequestsMessage,
  renderTotalHeadline,
  renderUnattributedUsageNotice,
} from "./render-usage.ts";

export const REPORT_RENDERERS: { [Name in ReportName]: (report: Output<Name>) => Block[] } = {
  overview: withHeadlineAndCaveats(buildOverviewReportBlocks),
  breakdown: withHeadlineAndCaveats(buildBreakdownReportBlocks),
  carry: withHeadlineAndCaveats(buildToolResultCostBlocks),
  cache: withHeadlineAndCaveats(buildCacheReportBlocks),
  batching: withHeadlineAndCaveats(buildBatchingReportBlocks),
  split: withHeadlineAndCaveats(buildSessionSplitBlocks),
  join: withHeadlineAndCaveats(buildSessionJoinBlocks),
  baselines: withHeadlineAndCaveats(buildBaselinesReportBlocks),
  regimes: buildRegimeReportBlocks,
};

function withHeadlineAndCaveats<Report extends ReportHeader & { total: Spend }>(render: (report: Report) => Block[]) {
  return (report: Report): Block[] =>
    report.total.requests === 0
      ? [renderNoRequestsMessage(report)]
      : [
          renderTotalHeadline(report.total, report),
          ...render(report),
          listUsageCaveats(report.total, report).join("\n"),
        ];
}

const MAX_TOOLS = 15;

const formatTruncationNotice = ({ length }: unknown[]) =>
  length > MAX_TOOLS ? ` (the first ${MAX_TOOLS} of ${length}; --json has all)` : "";
const formatAmountAndShareCells = (amounts: CostShare, total: Spend) => [
  formatUsdOrTokens(amounts),
  formatPercent(computeShareOfTotal(amounts, total)),
];
/** A negative saving is printed as a loss, since "~-" is hard to read. */
const prefixModelledFigure = (figure: string) => (figure.startsWith("-") ? `~${figure.slice(1)} loss` : `~${figure}`);
const formatModelledAmountAndShareCells = (amounts: CostShare, total: Spend) =>
  formatAmountAndShareCells(amounts, total).map(prefixModelledFigure);
const formatAmountWithShare = (amounts: CostShare, total: Spend) =>
  `${formatUsdOrTokens(amounts)} (${formatPercent(computeShareOfTotal(amounts, total))})`;

export const formatSessionLengthRange = ({ from, to }: SessionLengths[number]): string =>
  to === null ? `${from} or more` : `${from} to ${to}`;

/** Sizes are estimated from characters, which matters only where the user's own data could not calibrate that. */
function buildDefaultCharsPerTokenNotice(fits: Fit[]): Block {
  const models = fits.filter(({ fitted }) => !fitted).map(({ model }) => model);
  return models.length > 0 && `Sizes for ${models.join(", ")} use a default number of characters per token.`;
}

function buildOverviewReportBlocks({ total, measured, modelled }: Overview): Block[] {
  return [
    {
      title: "What would cost less (modelled; the savings overlap, so they do not add up)",
      headings: ["change", ">saves", "how to apply", "details"],
      rows: modelled.levers.map(({ what, isCeiling, action, report, ...saving }) => [
        what,
        `${isCeiling ? "at most" : "about"} ${formatAmountWithShare(saving, total)}`,
        action,
        report === "optimize" ? report : `report ${report}`,
      ]),
    },
    buildTokenKindTable(total, "Cost by kind of token (measured)"),
    {
      headings: ["session length in requests", ">spent", ">share", ">sessions", ">per request"],
      rows: measured.lengths
        .filter(({ requests }) => requests > 0)
        .map((row) => [
          formatSessionLengthRange(row),
          ...formatAmountAndShareCells(row, total),
          formatInteger(row.sessions),
          formatUsdOrTokens({ cost: row.cost / row.requests, usd: row.usd && row.usd / row.requests }),
        ]),
    },
    measured.unattributed && renderUnattributedUsageNotice(measured.unattributed),
  ];
}

function buildBreakdownReportBlocks({ total, measured, modelled }: Breakdown): Block[] {
  const { thinking, replies, toolCalls, unknown } = modelled;
  const output = Object.entries({ thinking, replies, "tool calls": toolCalls, "no text logged": unknown });
  return [
    {
      title: `Output (modelled: split by characters, beyond ${formatCount(measured.reportedThinking, "reported thinking token")})`,
      headings: ["output", ">spent", ">share", ">tokens"],
      rows: output
        .filter(([, { tokens }]) => tokens > 0)
        .map(([name, part]) => [
          name,
          ...formatModelledAmountAndShareCells(part, total),
          formatModelledCount(part.tokens),
        ]),
    },
    {
      title: `Calls by tool (measured)${formatTruncationNotice(measured.tools)}`,
      headings: ["tool", ">calls", ">failed", ">result bytes"],
      rows: measured.tools
        .slice(0, MAX_TOOLS)
        .map(({ tool, calls, failed, resultBytes }) => [tool, ...[calls, failed, resultBytes].map(formatInteger)]),
    },
    {
      title: "The most expensive requests (measured)",
      headings: ["at", "session", "model", ">spent", ">context", ">output"],
      rows: measured.largest.map((request) => [
        formatLocalTime(request.at),
        request.session,
        request.model,
        formatUsdOrTokens(request),
        ...[request.context, request.output].map(formatInteger),
      ]),
    },
    buildDefaultCharsPerTokenNotice(modelled.fits),
  ];
}

export const buildToolResultTable = (results: Carry["modelled"]["results"], hasSession: boolean): Table => ({
  title: "The most expensive tool results (modelled: what re-reading them cost)",
  headings: ["at", ...(hasSession ? ["session"] : []), ">spent", ">tokens", ">re-reads", "call"],
  rows: results.map((result) => [
    formatLocalTime(result.at),
    ...(hasSession ? [result.session] : []),
    `~${formatUsdOrTokens(result)}`,
    formatModelledCount(result.tokens),
    formatInteger(result.rereads),
    describeToolCall(result),
  ]),
});

function buildToolResultCostBlocks({ total, modelled }: Carry): Block[] {
  return [
    `Re-reading tool results cost about ${formatAmountWithShare(modelled, total)}, modelled.\nResults of 16,000 characters or more cost about ${formatAmountWithShare(modelled.large, total)}; the agent's bashOutputMaxChars or tool_output_token_limit caps them.`,
    {
      title: `By tool${formatTruncationNotice(modelled.tools)}`,
      headings: ["tool", ">spent", ">share", ">tokens re-read"],
      rows: modelled.tools
        .slice(0, MAX_TOOLS)
        .map((tool) => [
          tool.tool,
          ...formatModelledAmountAndShareCells(tool, total),
          formatModelledCount(tool.carried),
        ]),
    },
    buildToolResultTable(modelled.results, true),
    buildDefaultCharsPerTokenNotice(modelled.fits),
  ];
}

function buildCacheReportBlocks({ total, measured, modelled }: Cache): Block[] {
  const origins = Object.entries({
    "session start": measured.sessionStart,
    "new content": measured.newContent,
    "rewrite after expiry": measured.afterExpiry,
    "rewrite while it should have been warm": measured.whileWarm,
  });
  return [
    `Returning to an expired cache cost about ${formatAmountWithShare(modelled.afterExpiry, total)} more than reading it, modelled; "reckon settings holdAboveUsd=1" asks first.\nLosing a cache that should have been warm cost about ${formatAmountWithShare(modelled.whileWarm, total)} more.`,
    {
      title: "Input that was not read from the cache (measured)",
      headings: ["origin", ">spent", ">share", ">requests", ">written", ">plain input"],
      rows: origins.map(([name, totals]) => [
        name,
        ...formatAmountAndShareCells(totals, total),
        ...[totals.requests, totals.written, totals.input].map(formatInteger),
      ]),
    },
    renderCacheHitRatio(total),
    modelled.assumed,
  ];
}

function buildBatchingReportBlocks({ total, measured, modelled }: Batching): Block[] {
  return [
    `Sending single reads and searches together would have saved at most ${formatAmountWithShare(modelled, total)}, modelled.\nOne often depends on the one before; --csv gives a sample of pairs to check manually.`,
    {
      headings: ["measured", ">count"],
      rows: [
        ["requests per prompt", measured.requestsPerPrompt?.toFixed(1) ?? "-"],
        ["requests with a tool call", formatInteger(measured.withTools)],
        ["requests with several", formatInteger(measured.withSeveral)],
        ["single reads or searches directly after another", formatInteger(measured.pairs)],
      ],
    },
  ];
}

function buildSessionSplitBlocks({ total, modelled: { rules, note, reread } }: Split): Block[] {
  return [
    {
      title: "What splitting long sessions would have saved (modelled)",
      headings: ["split", ">with a handoff", ">share", ">splits", ">without a handoff", ">share", ">splits"],
      rows: rules.map(({ excess, bare, withHandoff }) => [
        excess === null ? "at the optimal points" : `${formatCompact(excess)} of context growth`,
        ...[withHandoff, bare].flatMap((cutting) => [
          ...formatModelledAmountAndShareCells(cutting, total),
          formatInteger(cutting.cuts),
        ]),
      ]),
    },
    `A handoff is assumed to need a ${formatInteger(note)}-token note, and ${formatInteger(reread)} tokens read again. The work is assumed to stay the same.`,
  ];
}

function buildSessionJoinBlocks({ total, modelled: { light, always, wherePaying, best } }: Join): Block[] {
  return [
    {
      title: `What continuing a session of at most ${formatCompact(light)} tokens, ended within the hour, would have saved (modelled)`,
      headings: ["join", ">saves", ">share", ">joins"],
      rows: Object.entries({ always, "only where cheaper": wherePaying }).map(([name, totals]) => [
        name,
        ...formatModelledAmountAndShareCells(totals, total),
        formatInteger(totals.joins),
      ]),
    },
    {
      title: "The best joins",
      headings: ["at", "session", "after", ">saves", ">pause", ">context"],
      rows: best.map(({ at, session, after, pauseMinutes, context, gain, usd }) => [
        formatLocalTime(at),
        session,
        after,
        prefixModelledFigure(formatUsdOrTokens({ cost: gain, usd: usd || null })),
        `${pauseMinutes.toFixed(1)} min`,
        formatModelledCount(context),
      ]),
    },
  ];
}

function buildBaselinesReportBlocks(report: Baselines): Block[] {
  const { measured, modelled } = report;
  const formatForecastRange = ({ p10, p50, p90 }: Forecast, formatValue: (value: number) => string) =>
    `~${formatValue(p50)} (${formatValue(p10)} to ${formatValue(p90)})`;
  return [
    modelled.total
      ? {
          title: `The next ${modelled.forDays} days at the spend rate of the last ${modelled.fromDays} (modelled, with the range that holds 80%)`,
          headings: ["lane", "would cost"],
          rows: [...modelled.lanes, { ...modelled.total, lane: "total" }].map(({ lane, cost, usd }) => [
            lane ?? "(no task)",
            usd ? formatForecastRange(usd, formatUsd) : `${formatForecastRange(cost, formatCompact)} tokens`,
          ]),
        }
      : `No projection: ${modelled.missing}.`,
    measured.lanes.length === 0
      ? 'No measured tasks. "reckon meter" and "reckon run" make them.'
      : {
          title: "A task in each lane (measured; cost is in input tokens)",
          headings: ["lane", ">tasks", ">median cost", ">p90", ">median requests", ">p90", ">median minutes", ">p90"],
          rows: measured.lanes.map(({ lane, tasks, cost, requests, minutes }) => [
            lane,
            ...[tasks, cost.median, cost.p90].map(formatInteger),
            ...[requests.median, requests.p90, minutes.median, minutes.p90].map((value) => value.toFixed(1)),
          ]),
        },
    report.regime.young && renderRegimeNotice(report),
  ];
}
