import type { EstimationContext } from "../../estimation/context.ts";
import { measureNoteReading } from "../../notes/reading.ts";
import { runBacktest } from "../../replay/backtest.ts";
import { compareEstimatedAndMeasuredCosts } from "../../replay/bench.ts";
import { fitRecentCharsPerToken } from "../../reports/chars-per-token.ts";
import { compareTimeWindows } from "../../reports/compare.ts";
import { computeSettingsAdvice } from "../../reports/optimization.ts";
import { buildSessionReport } from "../../reports/session-report.ts";
import { buildUsageReport } from "../../reports/usage.ts";
import { collectTrialArmSamples, measureTrial } from "../../savings/measure-trial.ts";
import { findBestSettingAdjustment } from "../../tuning/review.ts";
import { computeSuggestions } from "../../tuning/suggestions.ts";
import { REPORT_SCANS } from "./reports.ts";

/** Every function that `runScan` accepts. */
export const SCANS: Record<string, (context: EstimationContext, ...args: never[]) => unknown> = {
  ...REPORT_SCANS,
  buildSessionReport,
  buildUsageReport,
  collectTrialArmSamples,
  compareTimeWindows,
  fitRecentCharsPerToken,
  computeSuggestions,
  measureNoteReading,
  measureTrial,
  computeSettingsAdvice,
  findBestSettingAdjustment,
  runBacktest,
  compareEstimatedAndMeasuredCosts,
};

export function getScanName(scan: { name: string }): string {
  const name = Object.keys(SCANS).find((key) => SCANS[key] === scan);
  if (!name) throw new RangeError(`${scan.name} is not listed in SCANS`);
  return name;
}
