import type { Estimate } from "../../proto/route.ts";
import { median, roundFloatError } from "../base/statistics.ts";

export const WINDOW_TASKS = 20;
export const MIN_TASKS = 5;

export interface RatioCalibration {
  ratio: number | null;
  samples: number;
}

/** From the ratios in a lane's own window and in that of all lanes, for one agent and route. */
export function computeRatioCalibration(lane: number[], allLanes: number[]): RatioCalibration {
  const window = lane.length >= MIN_TASKS ? lane : allLanes;
  return { ratio: window.length >= MIN_TASKS ? roundFloatError(median(window)) : null, samples: window.length };
}

export function buildCalibratedEstimate(raw: number, { ratio, samples }: RatioCalibration): Estimate {
  return {
    raw,
    ratio,
    samples,
    calibrated: roundFloatError(raw * (ratio ?? 1)),
    lookahead: null,
    forecast: null,
    forecastUsd: null,
  };
}
