import { getAgentAdapter } from "../../../../daemon/index.ts";
import {
  formatCount,
  formatDuration,
  formatLocalTime,
  formatUsd,
  formatWindowLength,
} from "../../../../proto/format.ts";
import type { LabelRules } from "../../../../proto/label-rule.ts";
import type { Limits, SpendBudget, SubscriptionLimit } from "../../../../proto/limits.ts";
import type { Summary } from "../../../../proto/summary.ts";
import type { Usage } from "../../../../proto/usage.ts";
import type { Block, Table } from "../../output/blocks.ts";
import { formatTotalUsd } from "../../output/money.ts";
import { formatNameValueLines } from "../../output/text.ts";

export function buildSummaryBlocks(
  { today, week, lastActiveAt, limits, budgets, savedUsd, nextStep }: Summary,
  now: number,
): Block[] {
  const formatSpend = (usage: Usage) =>
    usage.requests === 0 ? "nothing" : `${formatTotalUsd(usage)} in ${formatCount(usage.requests, "request")}`;
  return [
    lastActiveAt !== null &&
      formatNameValueLines([
        ["Today", formatSpend(today)],
        ["This week", formatSpend(week)],
        ["Last active", week.requests === 0 && formatLocalTime(lastActiveAt)],
        ["Saved by reckon", savedUsd !== null && `${formatUsd(savedUsd)}, measured`],
      ]),
    buildLimitTable(
      limits.filter(({ expired }) => !expired),
      now,
    ),
    buildBudgetTable(budgets),
    `${nextStep.text}:\n  ${nextStep.command}`,
    '"reckon --help" lists the commands.',
  ];
}

export function buildLimitAndBudgetBlocks({ limits, budgets }: Limits, now: number): Block[] {
  return [
    limits.length > 0
      ? buildLimitTable(limits, now)
      : 'No subscription reading yet. Codex logs its own; for Claude Code, set "reckon statusline" as its status line.',
    budgets.length > 0
      ? buildBudgetTable(budgets)
      : 'No dollar budget is set. "reckon settings dailyBudgetUsd=20" sets one.',
  ];
}

const buildLimitTable = (limits: SubscriptionLimit[], now: number): Table => ({
  headings: ["limit", ">used", "resets", "read", "at this rate"],
  rows: limits.map(({ agent, name, windowMinutes, usedPercent, resetsAt, readAt, expired, runsOutAt }) => [
    [getAgentAdapter(agent).displayName, name, formatWindowLength(windowMinutes)].filter(Boolean).join(" "),
    `${expired ? "was " : ""}${Math.round(usedPercent)}%`,
    resetsAt ? formatLocalTime(resetsAt) : "-",
    `${formatDuration(now - Date.parse(readAt))} ago`,
    expired
      ? "it has reset since"
      : usedPercent >= 100
        ? "used up"
        : runsOutAt
          ? `runs out about ${formatLocalTime(runsOutAt)}`
          : "not reached before the reset",
  ]),
});

const buildBudgetTable = (budgets: SpendBudget[]): Table => ({
  headings: ["budget", ">used", ">spent", ">of", "resets"],
  rows: budgets.map(({ period, usedPercent, spentUsd, budgetUsd, resetsAt }) => [
    `this ${period}`,
    `${Math.round(usedPercent)}%`,
    formatUsd(spentUsd),
    formatUsd(budgetUsd),
    formatLocalTime(resetsAt),
  ]),
});

export function buildLabelRuleBlocks({ rules, usage }: LabelRules): Block[] {
  if (usage)
    return [
      `${rules[0]?.label} now has ${formatCount(usage.requests, "request")}, which cost ${formatTotalUsd(usage)}.`,
    ];
  const rows = rules.map(({ label, session, branch, project, since, until }) => [
    label,
    session ?? "-",
    branch ?? "-",
    project ?? "-",
    ...[since, until].map((at) => (at ? formatLocalTime(at) : "-")),
  ]);
  return [
    rows.length > 0
      ? { headings: ["label", "session", "branch", "project", "from", "until"], rows }
      : "No rule labels past work.",
  ];
}
