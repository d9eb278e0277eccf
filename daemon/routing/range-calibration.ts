import type { Forecast } from "../../proto/route.ts";
import { roundFloatError, sortAscending } from "../base/statistics.ts";
import type { Forecasts } from "./forecast.ts";

// Conformal calibration: the p10 to p90 range is scaled until it would have held 80% of the user's own recent costs.

const TARGET_COVERAGE = 0.8;
const MIN_SCORES = 10;
export const MAX_RANGE_SCORES = 100;

/** The log of the factor by which the range would have to widen to reach `cost`. Negative if it could narrow. */
export const computeConformalScore = ({ p10, p90 }: Forecast, cost: number): number =>
  Math.log(Math.max(Math.max(1, p10) / cost, cost / Math.max(1, p90)));

/** The log of the factor by which to widen each end of the next range. `scores` are those of uncalibrated ranges. */
export function computeConformalMargin(scores: number[]): number {
  if (scores.length < MIN_SCORES) return 0;
  const rank = Math.min(scores.length, Math.round(TARGET_COVERAGE * (scores.length + 1)));
  return sortAscending([...scores])[rank - 1] ?? 0;
}

export function scaleForecastRange({ forecast, forecastUsd }: Forecasts, margin: number): Forecasts {
  const scaleBounds = ({ p10, p50, p90 }: Forecast, round: (value: number) => number) => ({
    p10: Math.min(p50, round(p10 / Math.exp(margin))),
    p50,
    p90: Math.max(p50, round(p90 * Math.exp(margin))),
  });
  return {
    forecast: scaleBounds(forecast, Math.round),
    forecastUsd: forecastUsd && scaleBounds(forecastUsd, roundFloatError),
  };
}
