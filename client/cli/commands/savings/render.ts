import { getAgentAdapter } from "../../../../daemon/index.ts";
import type { Agent } from "../../../../proto/fields.ts";
import {
  formatCompact,
  formatCount,
  formatInteger,
  formatPercent,
  formatUsd,
  sanitizeText,
} from "../../../../proto/format.ts";
import type { Optimization, OptimizeAdvice } from "../../../../proto/optimize.ts";
import type { Savings, Trial } from "../../../../proto/savings.ts";
import { formatTable, joinParagraphs } from "../../output/text.ts";
import { TRANSCRIPT_LOCATION_HINT } from "../settings/render.ts";
import { renderSavingClaims } from "../tuning/render.ts";

const getAgentName = (agent: Agent) => getAgentAdapter(agent).displayName;
const formatSaving = ({ usd, share }: { usd: number; share: number }) => `${formatUsd(usd)} (${formatPercent(share)})`;
const sanitizeAndJoinLines = (lines: (string | false | null)[]) =>
  lines
    .filter((line) => typeof line === "string")
    .map(sanitizeText)
    .join("\n");

export function renderOptimization({ advice, changes }: Optimization, applyCommand: string): string {
  if (advice.length === 0) return `Nothing to change: there is no history to replay. ${TRANSCRIPT_LOCATION_HINT}`;
  const applicable = advice.flatMap(({ items }) => items).filter(({ overriddenBy }) => overriddenBy === null);
  const [savedUsd, baselineUsd] = [
    applicable.map(({ usd }) => usd),
    advice.map(({ modelled }) => modelled.baselineUsd),
  ].map((values) => values.reduce((a, b) => a + b, 0));
  const total = formatSaving({ usd: savedUsd ?? 0, share: (savedUsd ?? 0) / (baselineUsd || 1) });
  const nextStep =
    changes.length > 0
      ? `${changes.map(({ id, agent }) => `Applied to ${agent && getAgentName(agent)} as ${id}; "reckon rollback ${id}" undoes it.`).join("\n")}\nIt takes effect in new sessions. "reckon savings" shows whether there are enough to measure it, and the result.`
      : applicable.length > 0 &&
        sanitizeText(
          `${advice.some(({ fileError }) => fileError) ? "Repair that file first. " : ""}To make these changes and measure them: ${applyCommand}`,
        );
  return joinParagraphs(
    applicable.length > 0 && `These settings would have saved about ${total} on your history, modelled.`,
    ...advice.map(renderAgentAdvice),
    nextStep,
  );
}

function renderAgentAdvice({ agent, reason, items, notes, file, diff, measured, modelled }: OptimizeAdvice): string {
  const error = modelled.replayError;
  const replayErrorLine =
    error !== null &&
    `Replayed with the actual settings, its ${formatCount(measured.requests, "request")} come to ${formatPercent(Math.abs(error))} ${error < 0 ? "under" : "over"} the measured ${formatUsd(measured.usd)}.`;
  if (items.length === 0)
    return sanitizeAndJoinLines([
      `${getAgentName(agent)}: nothing to change; ${reason}.`,
      replayErrorLine && `  ${replayErrorLine}`,
    ]);
  return sanitizeAndJoinLines([
    getAgentName(agent),
    ...items.flatMap((item) => [
      `  ${item.change}: saves about ${formatSaving(item)}`,
      `    Drawback: ${item.drawback}.`,
      item.overriddenBy &&
        `    ${item.overriddenBy} would override this edit, so it is not applied. Remove that first.`,
    ]),
    diff.length > 0 && `  In ${file}:`,
    ...diff.map((line) => `    ${line}`),
    ...notes.map((note) => `  ${note}.`),
    items[0]?.setting === "compactAt" &&
      `  If the agent re-reads twice as much after each compaction, the saving is ${formatSaving(modelled.pessimistic)}.`,
    replayErrorLine && `  ${replayErrorLine}`,
  ]);
}

const CHOICES = {
  carriedOn: "continued",
  compacted: "compacted",
  startedFresh: "started fresh",
  none: "sent nothing",
};

export function renderSavings({ summary, trials, tuning, heldPrompts, modelled: { routing } }: Savings): string {
  const formatUsdDifference = (usd: number) => `about ${formatUsd(Math.abs(usd))} ${usd < 0 ? "more" : "less"}`;
  return joinParagraphs(
    sanitizeText(`${summary.replace(/^no/, "No")}.`),
    ...trials.map(renderTrial),
    tuning.claims.length + tuning.unclaimed.length > 0 &&
      `Tuning of reckon's own settings\n${renderSavingClaims(tuning)}`,
    heldPrompts.length > 0 &&
      `Prompts held before a cold session\n${formatTable(
        ["you", ">prompts", ">continuing, modelled", ">first request, measured"],
        heldPrompts.map(({ choice, prompts, usd, estimatedUsd }) => [
          CHOICES[choice],
          formatInteger(prompts),
          `~${formatUsd(estimatedUsd)}`,
          choice === "none" ? "-" : formatUsd(usd),
        ]),
      )}`,
    routing &&
      `Modelled, not measured: your last ${formatCount(routing.tasks, "routed task")} cost ${formatUsdDifference(routing.againstAlwaysFreshUsd)} than always starting fresh, and ${formatUsdDifference(routing.againstAlwaysAppendUsd)} than always appending.`,
  );
}

const STATES = { trial: "on trial", kept: "kept", rolledBack: "rolled back", ended: "ended" };

function renderTrial({ changeId, agent, change, state, randomised, sessions, arms, saving, reason }: Trial): string {
  const heading = sanitizeAndJoinLines([
    `${changeId} ${getAgentName(agent)}: ${change} (${STATES[state]}, ${randomised ? "randomised" : "not randomised: before/after comparison"})`,
    saving
      ? `  Measured: ${formatPercent(saving.share)} less per request (interval ${formatPercent(saving.low)} to ${formatPercent(saving.high)}), or ${formatUsd(saving.usd)} in these sessions. That is ${formatPercent(saving.billShare)} of this agent's bill.`
      : `  No saving claimed: ${reason}.`,
  ]);
  if (!arms) return heading;
  const rows = (["control", "treated"] as const).map((arm) => {
    const { usd, costPerRequest, costPerPrompt, requestsPerPrompt, failedTasks } = arms[arm];
    return [
      `  ${arm === "control" ? "old setting" : "new setting"}`,
      formatInteger(sessions[arm]),
      formatUsd(usd),
      formatCompact(costPerRequest),
      formatCompact(costPerPrompt),
      requestsPerPrompt.toFixed(1),
      formatInteger(failedTasks),
    ];
  });
  return `${heading}\n${formatTable(["", ">sessions", ">spent", ">cost per request", ">per prompt", ">requests per prompt", ">failed tasks"], rows)}`;
}
