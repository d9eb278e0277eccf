import { formatInteger } from "../../proto/format.ts";
import type { Basis, Estimate, Route, RouteAnswer } from "../../proto/route.ts";
import type { Settings } from "../../proto/settings.ts";
import { minBy } from "../base/statistics.ts";
import type { CostWeights, SessionContext } from "../model/session-context.ts";
import { computeRawAppendCost, computeRawHandoffCost } from "./formula.ts";
import type { LookaheadEstimator, RouteProjection } from "./lookahead-estimator.ts";
import { scaleForecastRange } from "./range-calibration.ts";
import { buildCalibratedEstimate, type RatioCalibration } from "./ratio.ts";
import { formatForcedHandoffReason, formatLookaheadReason, formatRatioReason } from "./reason.ts";

/** An idle session of the right agent. */
export interface Candidate {
  id: string;
  lastAt: number;
  related: boolean;
  /** Why it must not get the task itself. It may still write a note. */
  appendObstacle?: string | null;
  window: number | null;
  /** The context on the task's model, and on the session's own, which writes a note. They differ on a model change. */
  taskContext: SessionContext;
  noteContext: SessionContext;
}

export interface RoutingInput {
  candidates: Candidate[];
  /** Why there is no choice, if there is no candidate. */
  noCandidateReason: string;
  /** A fresh session's weights: for the raw formula, and the most likely ones. */
  fresh: { raw: CostWeights; weights: CostWeights; window: number | null };
  expectedRequests: number | null;
  calibration: Record<Route, RatioCalibration>;
  /** null until enough shapes are known. */
  estimator: LookaheadEstimator | null;
  /** See `computeConformalMargin`. */
  rangeMargin?: number;
  settings: Settings;
}

export interface RouteChoice {
  route: Route;
  /** The best session to append to, and the one that would write a handoff's note, whichever route won. */
  bestCandidate: Candidate | null;
  noteCandidate: Candidate | null;
  basis: Basis;
  reason: string;
  estimates: RouteAnswer["estimates"];
  /** The estimate of a handoff in which no note is written. */
  estimateWithoutNote: Estimate;
  rejected: RouteAnswer["rejected"];
}

/** One route, with every available estimate. */
interface RouteOption {
  estimate: Estimate;
  projection: RouteProjection | null;
  expectedCost: { now: number; later: number } | null;
}

const WINDOW_SHARE = 0.85;

/** The lower of `limit` and WINDOW_SHARE of the model's window. */
export const capLimitByWindow = (limit: number, window: number | null): number =>
  Math.min(limit, (window ?? Infinity) * WINDOW_SHARE);

/** The decision, without its forecasts and reason. */
export function selectCheapestRoute({
  candidates,
  fresh,
  expectedRequests,
  calibration,
  estimator,
  settings,
}: RoutingInput) {
  const rejected: RouteChoice["rejected"] = [];
  const candidatesWithCapacity = candidates.filter((candidate) => {
    const why = candidate.appendObstacle ?? describeContextOverLimit(candidate, settings.appendLimit);
    if (why) rejected.push({ sessionId: candidate.id, why });
    return why === null;
  });
  const noteFrom =
    minBy(
      candidates.filter(({ related }) => related),
      ({ lastAt }) => -lastAt,
    ) ?? null;
  const shapes = estimator?.selectShapes({ related: noteFrom !== null, expectedRequests }) ?? [];
  const getAppendLimit = (window: number | null) => capLimitByWindow(settings.appendLimit, window);

  const buildHandoffOption = (from: SessionContext | null) =>
    createRouteOption(
      buildCalibratedEstimate(computeRawHandoffCost(from, fresh.raw, settings), calibration.handoff),
      estimator?.createHandoffCostProjection(shapes, from, fresh.weights, fresh.window, getAppendLimit(fresh.window)),
    );
  const handoff = buildHandoffOption(noteFrom?.noteContext ?? null);
  const appends = candidatesWithCapacity.map((candidate) => ({
    candidate,
    ...createRouteOption(
      buildCalibratedEstimate(computeRawAppendCost(candidate.taskContext, settings), calibration.append),
      estimator?.createAppendCostProjection(
        shapes,
        candidate.taskContext,
        candidate.window,
        getAppendLimit(candidate.window),
      ),
    ),
  }));

  const looksAhead = settings.policy === "lookahead" && estimator !== null;
  const getDecisionCost = ({ estimate }: RouteOption) =>
    (looksAhead ? estimate.lookahead : null) ?? estimate.calibrated;
  const append = minBy(appends, getDecisionCost);
  const route: Route = append && getDecisionCost(append) <= getDecisionCost(handoff) ? "append" : "handoff";
  return { route, append, handoff, buildHandoffOption: buildHandoffOption, noteFrom, rejected };
}

export function chooseAndExplainRoute(routingInput: RoutingInput): RouteChoice {
  const { candidates, estimator, settings } = routingInput;
  const { route, append, handoff, buildHandoffOption, noteFrom, rejected } = selectCheapestRoute(routingInput);
  const toEstimateWithForecast = ({ estimate, projection }: RouteOption): Estimate =>
    attachForecast(estimate, projection, routingInput);
  const estimates = {
    append: append ? toEstimateWithForecast(append) : null,
    handoff: toEstimateWithForecast(handoff),
  };
  const estimateWithoutNote = noteFrom ? toEstimateWithForecast(buildHandoffOption(null)) : estimates.handoff;
  const found = {
    bestCandidate: append?.candidate ?? null,
    noteCandidate: noteFrom,
    estimates,
    estimateWithoutNote,
    rejected,
  };
  if (!append) {
    const isFull = candidates.some(({ appendObstacle }) => !appendObstacle);
    const cause = isFull ? "no session has room" : routingInput.noCandidateReason;
    return { ...found, route: "handoff", basis: "forced", reason: formatForcedHandoffReason(cause, estimates.handoff) };
  }

  if (settings.policy === "lookahead" && estimator && append.expectedCost && handoff.expectedCost) {
    const reason = formatLookaheadReason(append.expectedCost, handoff.expectedCost, estimator.workloadModel);
    return { ...found, route, basis: "lookahead", reason };
  }
  const basis = append.estimate.ratio === null && handoff.estimate.ratio === null ? "raw" : "ratio";
  return { ...found, route, basis, reason: formatRatioReason(append.estimate, handoff.estimate) };
}

/** The estimate of an append to `session`, even a full one, or of a fresh start if that is null. */
export function estimateRouteCost(routingInput: RoutingInput, session: Candidate | null): Estimate {
  const { fresh, expectedRequests, calibration, estimator, settings } = routingInput;
  const shapes = estimator?.selectShapes({ related: session?.related ?? false, expectedRequests }) ?? [];
  const estimate = session
    ? buildCalibratedEstimate(computeRawAppendCost(session.taskContext, settings), calibration.append)
    : buildCalibratedEstimate(computeRawHandoffCost(null, fresh.raw, settings), calibration.handoff);
  const projection = session
    ? estimator?.createAppendCostProjection(shapes, session.taskContext, session.window, Infinity)
    : estimator?.createHandoffCostProjection(shapes, null, fresh.weights, fresh.window, Infinity);
  return attachForecast(estimate, projection, routingInput);
}

function createRouteOption(estimate: Estimate, projection: RouteProjection | null = null): RouteOption {
  const expectedCost = projection?.computeExpectedCost() ?? null;
  return {
    estimate: { ...estimate, lookahead: expectedCost && Math.round(expectedCost.now + expectedCost.later) },
    projection,
    expectedCost,
  };
}

const attachForecast = (
  estimate: Estimate,
  projection: RouteProjection | null | undefined,
  { rangeMargin = 0 }: RoutingInput,
): Estimate =>
  projection ? { ...estimate, ...scaleForecastRange(projection.computeForecast(), rangeMargin) } : estimate;

function describeContextOverLimit({ taskContext: { tokens }, window }: Candidate, appendLimit: number): string | null {
  if (tokens < capLimitByWindow(appendLimit, window)) return null;
  const limit =
    tokens >= appendLimit
      ? `appendLimit (${formatInteger(appendLimit)})`
      : `85% of its window (${formatInteger(window ?? 0)})`;
  return `context ${formatInteger(tokens)} is at or past ${limit}`;
}
