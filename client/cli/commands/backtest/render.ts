import type { Backtest, Bench } from "../../../../proto/backtest.ts";
import {
  formatCompact,
  formatCount,
  formatInteger,
  formatLocalTime,
  formatPercent,
  formatUsd,
  getRoutingPolicyLabel,
} from "../../../../proto/format.ts";
import { formatModelledCount, formatTable } from "../../output/text.ts";

export function renderBenchTable({ transcripts, caveat }: Bench): string {
  if (transcripts.length === 0) return "No transcript on disk is over 200 KB.";
  const rows = transcripts.map(({ sessionId, agent, lastActiveAt, bytes, turns, measured, estimate }) => [
    sessionId,
    agent,
    formatLocalTime(lastActiveAt),
    `${formatCompact(bytes)}B`,
    formatInteger(turns),
    formatModelledCount(estimate.raw),
    formatModelledCount(estimate.calibrated),
    estimate.forecast ? formatModelledCount(estimate.forecast.p50) : "-",
    `${measured.lowerBound ? "at least " : ""}${formatInteger(measured.cost)}`,
    formatUsd(measured.usd),
  ]);
  const headings = [
    "session",
    "agent",
    "last active",
    ">size",
    ">turns",
    ">raw",
    ">calibrated",
    ">forecast",
    ">measured",
    ">list price",
  ];
  const calibrationNotice = transcripts.some(({ estimate }) => estimate.ratio === null)
    ? "\nCalibrated equals raw until 5 handoffs have been measured."
    : "";
  return `${formatTable(headings, rows)}\n\n${caveat}${calibrationNotice}`;
}

export function renderBacktest({ turns, measured, missing, modelled }: Backtest): string {
  if (turns === 0) return "No turns to replay.";
  const policies = modelled.policies.map(({ policy, usd, cost, overHindsight, handoffs }) => [
    getRoutingPolicyLabel(policy, modelled.threshold),
    usd === null ? "-" : `~${formatUsd(usd)}`,
    formatModelledCount(cost),
    policy === "hindsight" ? "-" : `+${formatPercent(overHindsight)}`,
    handoffs === null ? "-" : formatInteger(handoffs),
  ]);
  const reads = modelled.readWeight === null ? "each model's own read price" : `reads at ${modelled.readWeight}`;
  return [
    measured ? renderEstimateAccuracy(measured) : `MEASURED: nothing yet; ${missing}.`,
    `MODELLED: ${formatCount(turns, "turn")} replayed with a ${formatInteger(modelled.note)}-token note, ${formatInteger(modelled.reread)} tokens re-read after a handoff, and ${reads}`,
    formatTable(["policy", ">list price", ">cost", ">over hindsight", ">fresh sessions"], policies),
    modelled.caveat,
  ].join("\n\n");
}

function renderEstimateAccuracy({ turns, typicalError: error, rangeHeld }: NonNullable<Backtest["measured"]>): string {
  const rows = Object.entries({
    "raw formula": error.raw,
    ratio: error.ratio,
    "forecast p50": error.p50,
    "p50, given the number of requests": error.p50GivenRequests,
  }).map(([name, factor]) => [name, `${factor.toFixed(2)}x`]);
  return [
    `MEASURED: estimates against what ${formatCount(turns, "turn")} really cost`,
    formatTable(["estimate", ">typical error"], rows),
    `The p10 to p90 range held ${formatPercent(rangeHeld)} of them.`,
  ].join("\n\n");
}
