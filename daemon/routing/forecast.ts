import type { Forecast } from "../../proto/route.ts";
import { quantile, roundFloatError, sortAscending } from "../base/statistics.ts";
import { type Shape, scaleShapeToRequestCount } from "../model/shape.ts";
import { type CostParameters, type CostStep, simulateTaskCost } from "./cost-model.ts";

/** The entry cost with a warm and with a cold cache, and the probability of a warm one. */
export interface SessionEntry {
  warm: CostStep;
  cold: CostStep;
  hitProbability: number;
}

export interface Forecasts {
  forecast: Forecast;
  forecastUsd: Forecast | null;
}

/** A range needs fewer shapes than a mean, and a shorter window adapts sooner. */
const FORECAST_SHAPES = 50;
const MIN_SIMILAR_SHAPES = 10;
const GOLDEN_RATIO_FRACTION = 0.618033988749895;

/** The shapes nearest in length to `requests`, each scaled to that length. */
export function scaleNearestShapes(shapes: Shape[], requests: number): Shape[] {
  const getDistance = ({ allRequests }: Shape) => Math.max(allRequests / requests, requests / allRequests);
  const nearest = shapes.toSorted((a, b) => getDistance(a) - getDistance(b));
  return nearest
    .slice(0, Math.max(MIN_SIMILAR_SHAPES, shapes.length / 4))
    .map((shape) => scaleShapeToRequestCount(shape, requests));
}

export function forecastTaskCost(entry: SessionEntry, shapes: Shape[], costParameters: CostParameters): Forecasts {
  // A golden-ratio sequence spreads the cold starts evenly and deterministically.
  const costs = shapes.slice(-FORECAST_SHAPES).map((shape, index) => {
    const { cost, context } =
      ((index + 0.5) * GOLDEN_RATIO_FRACTION) % 1 < entry.hitProbability ? entry.warm : entry.cold;
    return cost + Math.max(0, simulateTaskCost(shape, context, costParameters).cost);
  });
  return computeForecastQuantiles(costs, costParameters.usdPerUnit);
}

/** A running task's cost so far, plus the remainder of the shapes that were at least as long. */
export function forecastRunningTaskCost(
  progress: { cost: number; requests: number; context: number },
  shapes: Shape[],
  costParameters: CostParameters,
  expected: number | null,
): Forecasts {
  const completedRequests = progress.requests;
  const longest = shapes.toSorted((a, b) => b.allRequests - a.allRequests);
  const longEnough = longest.slice(
    0,
    Math.max(MIN_SIMILAR_SHAPES, longest.filter((shape) => shape.allRequests >= completedRequests).length),
  );
  // If the task is longer than nearly all shapes, the longest ones are scaled up to it.
  const scale = Math.max(1, completedRequests / (longEnough.at(-1)?.allRequests ?? completedRequests));
  const remainders =
    expected !== null && expected > completedRequests
      ? scaleNearestShapes(shapes, expected).map((shape) =>
          scaleShapeToRequestCount(shape, expected - completedRequests),
        )
      : longEnough.map((shape) => scaleShapeToRequestCount(shape, shape.allRequests * scale - completedRequests));
  const costs = remainders.map((remainder) =>
    remainder.requests > 0 ? Math.max(0, simulateTaskCost(remainder, progress.context, costParameters).cost) : 0,
  );
  return computeForecastQuantiles(
    costs.map((cost) => progress.cost + cost),
    costParameters.usdPerUnit,
  );
}

/** A new value falls below the kth of n others with probability k / (n + 1), so the bounds use those ranks. */
function computeForecastQuantiles(costs: number[], usd: number | null): Forecasts {
  const sorted = sortAscending(costs);
  const last = Math.max(1, sorted.length - 1);
  const getQuantile = (p: number) =>
    Math.round(quantile(sorted, Math.min(1, Math.max(0, (p * (sorted.length + 1) - 1) / last))));
  const computeScaledQuantiles = (unit: number) => ({
    p10: roundFloatError(getQuantile(0.1) * unit),
    p50: roundFloatError(getQuantile(0.5) * unit),
    p90: roundFloatError(getQuantile(0.9) * unit),
  });
  return { forecast: computeScaledQuantiles(1), forecastUsd: usd === null ? null : computeScaledQuantiles(usd) };
}
