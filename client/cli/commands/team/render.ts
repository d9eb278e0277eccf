import { AGENT_NAMES } from "../../../../proto/constants.ts";
import {
  formatCount,
  formatDuration,
  formatLocalTime,
  formatPercent,
  formatUsd,
  sanitizeText,
} from "../../../../proto/format.ts";
import type { TeamSavings, TeamStatus, TeamSync, TeamUsage } from "../../../../proto/team.ts";
import type { Block } from "../../output/blocks.ts";
import { formatJson, formatNameValueLines } from "../../output/text.ts";
import { buildGroupedUsageTable, listUsageCaveats, renderTotalHeadline } from "../reports/render-usage.ts";

export function describeSyncLag({ syncedAt, lagSeconds }: TeamStatus): string {
  if (syncedAt === null) return "never synced";
  return `synced at ${formatLocalTime(syncedAt)}${lagSeconds ? `, ${formatDuration(lagSeconds * 1000)} behind` : ""}`;
}

export function renderTeamStatus(status: TeamStatus): string {
  if (!status.configured)
    return "No team is configured, and nothing is sent. To join one, set RECKON_TEAM_URL to a PostgreSQL URL.";
  return formatNameValueLines([
    ["state", describeSyncLag(status)],
    ["failure", status.error],
    ["server", status.server],
    ["machine", status.machine.name],
    ["user", status.machine.user],
  ]);
}

export function renderTeamSyncResult({ dryRun, requests, tasks, trials, rows = {} }: TeamSync): string {
  const counts = `${formatCount(requests, "request")}, ${formatCount(tasks, "task")} and ${formatCount(trials, "trial")}`;
  if (!dryRun) return requests + tasks + trials === 0 ? "The team's database is up to date." : `Sent ${counts}.`;
  const lines = Object.entries(rows).flatMap(([table, list]) => list.map((row) => `${table} ${formatJson(row, 0)}`));
  return [`A sync would send ${counts}:`, ...lines].join("\n");
}

export function buildTeamUsageBlocks(usage: TeamUsage, options: { by?: string; limit?: number }): Block[] {
  if (usage.requests === 0)
    return [usage.lastActiveAt ? "No requests match." : 'No requests: no machine has run "reckon team sync" yet.'];
  return [
    renderTotalHeadline(usage, usage),
    ...(options.by ? buildGroupedUsageTable(usage, options) : []),
    listUsageCaveats(usage, {}).join("\n"),
  ];
}

export function renderTeamSavings({ trials }: TeamSavings): string {
  if (trials.length === 0) return 'No member has synced a trial; "reckon optimize --apply" opens one.';
  return trials
    .flatMap(({ agent, change, machines, randomised, difference, savedUsd, reason }) => [
      `${AGENT_NAMES[agent] ?? agent}: ${change} (${formatCount(machines, "machine")}, ${randomised ? "randomised" : "not randomised: before/after comparison"})`,
      savedUsd !== null && difference
        ? `  Measured: ${formatUsd(savedUsd)} saved, ${formatPercent(difference.share)} less per request (interval ${formatPercent(difference.low)} to ${formatPercent(difference.high)}).`
        : `  No saving claimed: ${reason}.`,
    ])
    .map(sanitizeText)
    .join("\n");
}
