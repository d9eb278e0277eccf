import type { Backtest, BacktestQuery } from "../../proto/backtest.ts";
import type { Agent } from "../../proto/fields.ts";
import type { Settings } from "../../proto/settings.ts";
import { computeMedianErrorFactor, mean } from "../base/statistics.ts";
import { resolveUnscopedTimeWindow } from "../regimes/window.ts";
import {
  computeConformalMargin,
  computeConformalScore,
  MAX_RANGE_SCORES,
  scaleForecastRange,
} from "../routing/range-calibration.ts";
import { estimateRouteCost } from "../routing/route-choice.ts";
import { DEFAULT_REREAD_TOKENS, MIN_SHAPES } from "../routing/workload-model.ts";
import { getCostWeights } from "../sessions/session-context.ts";
import type { ReadContext } from "../store/context.ts";
import type { Router } from "./replay.ts";
import { buildEpisodeRoutingInput, computeOptimalCost, createLearningRouter, replayEpisodes } from "./replay.ts";
import { ReplayWindows } from "./replay-windows.ts";
import { convertTurnsToEpisodes, type PastEpisode } from "./turn-episodes.ts";

const THRESHOLD_POLICY_TOKENS = 100_000;
const CAVEAT =
  "Each turn stands in for a task. The routes not taken never ran: their cost is a model, in which a task does the " +
  "same work, equally well, in any context.";

/** Replays the history in time order, so no estimate uses later data. */
export function runBacktest(context: ReadContext, query: BacktestQuery): Backtest {
  const settings = context.settings;
  const assumed = {
    reread: query.reread ?? DEFAULT_REREAD_TOKENS,
    note: settings.guessNoteTokens,
    readWeight: query.readWeight ?? null,
  };
  const episodes = convertTurnsToEpisodes(context, resolveUnscopedTimeWindow(context, query), assumed);
  const measured = measureEstimateAccuracy(context, episodes, { ...settings, policy: "lookahead" });
  const policies = episodes.length > 0 ? computePolicyCosts(episodes, settings) : [];
  return {
    turns: episodes.length,
    measured,
    missing: measured ? null : `forecasts begin after ${MIN_SHAPES} turns of one agent`,
    modelled: {
      ...assumed,
      appendLimit: settings.appendLimit,
      threshold: THRESHOLD_POLICY_TOKENS,
      policies,
      caveat: CAVEAT,
    },
  };
}

/** Each estimate of the route that a turn really took, against what it really cost. */
function measureEstimateAccuracy(
  context: ReadContext,
  episodes: PastEpisode[],
  settings: Settings,
): Backtest["measured"] {
  const windows = new ReplayWindows();
  const errors = { raw: [] as number[], ratio: [] as number[], p50: [] as number[], p50GivenRequests: [] as number[] };
  const rangeHits: number[] = [];
  const rangeScores: { agent: Agent; endedAt: number; score: number }[] = [];
  for (const recorded of episodes) {
    const { context: contextTokens, observation } = recorded;
    const { readWeight } = getCostWeights(context, observation.model, observation.lifetime);
    const episode = { ...recorded, costParameters: { ...recorded.costParameters, readWeight } };
    const route = contextTokens === null ? "handoff" : "append";
    const routingInput = buildEpisodeRoutingInput(
      episode,
      contextTokens,
      windows.advanceAndFitModels(episode, settings),
      settings,
    );
    const estimateEpisode = (expectedRequests: number | null) =>
      estimateRouteCost({ ...routingInput, expectedRequests }, routingInput.candidates[0] ?? null);
    const { raw, calibrated, forecast } = estimateEpisode(null);
    const { cost } = observation;
    windows.addRunningTask(episode, route, cost / raw, observation);
    if (!forecast || cost <= 0) continue;
    const forecastGivenRequests = estimateEpisode(observation.shape.allRequests).forecast ?? forecast;
    const toErrorRatio = (estimate: number) => estimate / cost;
    errors.raw.push(toErrorRatio(raw));
    errors.ratio.push(toErrorRatio(calibrated));
    errors.p50.push(toErrorRatio(forecast.p50));
    errors.p50GivenRequests.push(toErrorRatio(forecastGivenRequests.p50));
    const pastScores = rangeScores
      .slice(-4 * MAX_RANGE_SCORES)
      .filter(({ agent, endedAt }) => agent === episode.agent && endedAt <= episode.at);
    const margin = computeConformalMargin(pastScores.slice(-MAX_RANGE_SCORES).map(({ score }) => score));
    const { p10, p90 } = scaleForecastRange({ forecast, forecastUsd: null }, margin).forecast;
    rangeHits.push(Number(cost >= p10 && cost <= p90));
    rangeScores.push({
      agent: episode.agent,
      endedAt: observation.endedAt,
      score: computeConformalScore(forecast, cost),
    });
  }
  if (rangeHits.length === 0) return null;
  return {
    turns: rangeHits.length,
    typicalError: {
      raw: computeMedianErrorFactor(errors.raw),
      ratio: computeMedianErrorFactor(errors.ratio),
      p50: computeMedianErrorFactor(errors.p50),
      p50GivenRequests: computeMedianErrorFactor(errors.p50GivenRequests),
    },
    rangeHeld: Number(mean(rangeHits).toFixed(4)),
  };
}

function computePolicyCosts(episodes: PastEpisode[], settings: Settings): Backtest["modelled"]["policies"] {
  const routers: [Backtest["modelled"]["policies"][number]["policy"], Router<PastEpisode>][] = [
    ["actual", (episode) => ({ route: episode.context === null ? "handoff" : "append" })],
    ["alwaysAppend", () => ({ route: "append" })],
    ["alwaysFresh", () => ({ route: "handoff" })],
    ["threshold", (_, context) => ({ route: (context ?? 0) > THRESHOLD_POLICY_TOKENS ? "handoff" : "append" })],
    [
      "thresholdOrUnrelated",
      ({ observation }, context) => ({
        route: (context ?? 0) > THRESHOLD_POLICY_TOKENS || !observation.related ? "handoff" : "append",
      }),
    ],
    ["raw", createLearningRouter(new ReplayWindows(), { ...settings, policy: "ratio" }, false)],
    ["ratio", createLearningRouter(new ReplayWindows(), { ...settings, policy: "ratio" })],
    ["lookahead", createLearningRouter(new ReplayWindows(), { ...settings, policy: "lookahead" })],
  ];
  const optimalCost = computeOptimalCost(episodes);
  const policies: Backtest["modelled"]["policies"] = [];
  for (const [policy, router] of routers) {
    let cost = 0;
    let handoffs = 0;
    let usd: number | null = 0;
    for (const step of replayEpisodes(episodes, router)) {
      cost += step.cost;
      usd = usd === null || step.usd === null ? null : usd + step.usd;
      if (step.route === "handoff") handoffs++;
    }
    policies.push({
      policy,
      cost: Math.round(cost),
      usd: usd && Number(usd.toFixed(4)),
      overHindsight: Number((cost / optimalCost - 1).toFixed(4)),
      handoffs,
    });
  }
  return [
    ...policies,
    { policy: "hindsight", cost: Math.round(optimalCost), usd: null, overHindsight: 0, handoffs: null },
  ];
}
