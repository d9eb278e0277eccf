import { getAgentAdapter } from "../../../../daemon/index.ts";
import {
  formatCompact,
  formatInteger,
  formatListPrice,
  formatLocalTime,
  formatUsd,
  getPricedUsd,
} from "../../../../proto/format.ts";
import type { SessionReport } from "../../../../proto/session-report.ts";
import type { Block } from "../../output/blocks.ts";
import { describeUsageTotal } from "../../output/money.ts";
import { formatNameValueLines } from "../../output/text.ts";
import { buildToolResultTable } from "../reports/render.ts";
import { listUsageCaveats } from "../reports/render-usage.ts";

const SPARK_LEVELS = "▁▂▃▄▅▆▇█";
const SPARK_WIDTH = 60;
const MAX_ROWS = 5;

export function buildSessionReportBlocks(report: SessionReport): Block[] {
  const { session, usage, driver, advice, timeline, subagents, compactions, cacheMisses, turns } = report;
  const formatUsdSum = (amounts: number[]) => formatUsd(amounts.reduce((a, b) => a + b, 0));
  const peak = timeline.reduce((highest, { context }) => Math.max(highest, context), 0);
  return [
    [`${describeUsageTotal(usage)}.`, driver, advice].filter(Boolean).join("\n"),
    formatNameValueLines([
      ["session", `${session.id} (${getAgentAdapter(session.agent).displayName}, ${session.model ?? "no model"})`],
      ["project", report.project],
      ["pull requests", report.pullRequests.join(", ")],
      ["label", session.label],
      ["active", `${formatLocalTime(report.startedAt)} to ${formatLocalTime(session.lastActiveAt)}`],
      [
        "context",
        peak > 0 &&
          `${drawSparkline(
            timeline.map(({ context }) => context),
            peak,
          )} peak ${formatCompact(peak)} tokens`,
      ],
      [
        "compactions",
        compactions.length === 0
          ? "none"
          : `${compactions.length}, at ${compactions
              .slice(0, 10)
              .map(({ contextBefore }) => (contextBefore ? formatCompact(contextBefore) : "?"))
              .join(", ")} tokens`,
      ],
      [
        "cache misses",
        cacheMisses.length === 0
          ? "none"
          : `${cacheMisses.length} (${cacheMisses.filter(({ expired }) => expired).length} after a pause), ${formatUsdSum(cacheMisses.map(({ usd }) => usd))} above the price of reads`,
      ],
      [
        "subagents",
        subagents.length === 0
          ? "none"
          : `${subagents.length}, ${formatUsdSum(subagents.map((subagent) => getPricedUsd(subagent.usage)))}`,
      ],
    ]),
    {
      title: "The most expensive turns",
      headings: ["prompt at", ">spent", ">requests"],
      rows: turns
        .slice(0, MAX_ROWS)
        .map((turn) => [formatLocalTime(turn.at), formatListPrice(turn.usage), formatInteger(turn.usage.requests)]),
    },
    {
      title: "The most expensive subagents",
      headings: ["started", ">spent", ">requests", "model"],
      rows: subagents
        .slice(0, MAX_ROWS)
        .map((subagent) => [
          formatLocalTime(subagent.startedAt),
          formatListPrice(subagent.usage),
          formatInteger(subagent.usage.requests),
          subagent.model ?? "-",
        ]),
    },
    buildToolResultTable(report.modelled.results.slice(0, MAX_ROWS), false),
    listUsageCaveats(usage, report).join("\n"),
  ];
}

function drawSparkline(values: number[], peak: number): string {
  const width = Math.min(SPARK_WIDTH, values.length);
  return Array.from({ length: width }, (_, column) => {
    const value = Math.max(
      ...values.slice(Math.floor((column * values.length) / width), Math.floor(((column + 1) * values.length) / width)),
    );
    return SPARK_LEVELS[Math.round((value / peak) * (SPARK_LEVELS.length - 1))];
  }).join("");
}
