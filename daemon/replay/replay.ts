import type { Route } from "../../proto/route.ts";
import type { Settings } from "../../proto/settings.ts";
import { sumBy } from "../base/statistics.ts";
import type { SessionContext } from "../model/session-context.ts";
import { addInitialTokens, type Observation } from "../model/shape.ts";
import {
  type CostStep,
  computeFreshStartCostAndContext,
  computeHandoffNoteCost,
  computeResumeCostAndContext,
  simulateTaskCost,
} from "../routing/cost-model.ts";
import { type RoutingInput, selectCheapestRoute } from "../routing/route-choice.ts";
import type { Episode } from "./episode.ts";
import type { ReplayWindows } from "./replay-windows.ts";

/** Chooses a route, given the context of the chain's session. `onOutcome` receives the simulated result. */
export type Router<E extends Episode = Episode> = (
  episode: E,
  context: number | null,
) => { route: Route; onOutcome?(step: CostStep): void };

/** What a route would have cost, and the context that it would have left. */
export function simulateEpisode(
  { observation, warm, costParameters }: Episode,
  context: number | null,
  route: Route,
): CostStep {
  const withNote = context !== null && observation.related;
  const entry =
    context !== null && route === "append"
      ? computeResumeCostAndContext(context, Number(warm), costParameters)
      : computeFreshStartCostAndContext(withNote, costParameters);
  const note = withNote && route === "handoff" ? computeHandoffNoteCost(context, Number(warm), costParameters) : 0;
  const step = simulateTaskCost(observation.shape, entry.context, costParameters);
  return { cost: note + entry.cost + step.cost, context: step.context };
}

/** Runs episodes, which are in time order, under one router. */
export function* replayEpisodes<E extends Episode>(
  episodes: E[],
  router: Router<E>,
): Generator<{ route: Route; cost: number; usd: number | null }> {
  const contexts = new Map<number, number>();
  for (const episode of episodes) {
    const context = contexts.get(episode.chain) ?? episode.initialContext;
    const choice = router(episode, context);
    const route = context === null ? "handoff" : choice.route;
    const step = simulateEpisode(episode, context, route);
    choice.onOutcome?.(step);
    contexts.set(episode.chain, step.context);
    const { usdPerUnit } = episode.costParameters;
    yield { route, cost: step.cost, usd: usdPerUnit === null ? null : step.cost * usdPerUnit };
  }
}

/** The most paths that are kept for a chain. The optimum is exact for chains no longer than this. */
const MAX_PATHS = 1000;

/** The least that any sequence of choices could have cost. */
export function computeOptimalCost(episodes: Episode[]): number {
  const chains = new Map<number, CostStep[]>();
  for (const episode of episodes) {
    const paths =
      chains.get(episode.chain) ??
      (episode.initialContext === null ? undefined : [{ cost: 0, context: episode.initialContext }]);
    const extendPaths = (route: Route) =>
      (paths ?? []).map((path) => {
        const step = simulateEpisode(episode, path.context, route);
        return { cost: path.cost + step.cost, context: step.context };
      });
    // Every handoff leaves the same context, so only the cheapest path to one matters.
    const fresh = paths
      ? extendPaths("handoff").reduce((a, b) => (b.cost < a.cost ? b : a))
      : simulateEpisode(episode, null, "handoff");
    chains.set(episode.chain, [fresh, ...extendPaths("append")].sort((a, b) => a.cost - b.cost).slice(0, MAX_PATHS));
  }
  return sumBy([...chains.values()], ([best]) => best?.cost ?? 0);
}

export function buildEpisodeSessionContext(
  { observation: { pause, lifetime }, costParameters: { readWeight, writeWeight, outputWeight, usdPerUnit } }: Episode,
  tokens: number,
): SessionContext {
  return { tokens, pause, lifetime, weights: { readWeight, writeWeight, outputWeight, usdPerUnit } };
}

/** How this task would have looked to the daemon. */
export function buildEpisodeRoutingInput(
  episode: Episode,
  context: number | null,
  models: Pick<RoutingInput, "calibration" | "estimator">,
  settings: Settings,
): RoutingInput {
  const { window, observation } = episode;
  const session = buildEpisodeSessionContext(episode, context ?? 0);
  const candidate = {
    id: "",
    lastAt: 0,
    related: observation.related,
    window,
    taskContext: session,
    noteContext: session,
  };
  return {
    candidates: context === null ? [] : [candidate],
    noCandidateReason: "",
    fresh: { raw: session.weights, weights: session.weights, window },
    expectedRequests: null,
    calibration: models.calibration,
    estimator: settings.policy === "lookahead" ? models.estimator : null,
    settings,
  };
}

/** The daemon's own routing. Unless `recordsSamples` is set, it uses only the raw formula. */
export function createLearningRouter(windows: ReplayWindows, settings: Settings, recordsSamples = true): Router {
  return (episode, context) => {
    const { route, ...options } = selectCheapestRoute(
      buildEpisodeRoutingInput(episode, context, windows.advanceAndFitModels(episode, settings), settings),
    );
    const onOutcome = ({ cost, context: finalContext }: CostStep) => {
      const ratio = cost / (options[route]?.estimate.raw ?? cost);
      windows.addRunningTask(
        episode,
        route,
        ratio,
        buildSimulatedObservation(episode, context, route, cost, finalContext),
      );
    };
    return recordsSamples ? { route, onOutcome } : { route };
  };
}

/** What the daemon would have measured. Re-reading shows only as growth, as it does in a transcript. */
function buildSimulatedObservation(
  episode: Episode,
  context: number | null,
  route: Route,
  cost: number,
  finalContext: number,
): Observation {
  const { observation, costParameters } = episode;
  const withNote = route === "handoff" && context !== null && observation.related;
  const entryContext =
    route === "append" ? (context ?? 0) : computeFreshStartCostAndContext(withNote, costParameters).context;
  const compacted = entryContext + observation.shape.growth > costParameters.compactAt;
  return {
    ...observation,
    pause: context === null ? null : observation.pause,
    shape: withNote ? addInitialTokens(observation.shape, costParameters.reread) : observation.shape,
    cost,
    warm: route === "append" ? episode.warm : null,
    start: route === "handoff" ? { tokens: costParameters.start, shared: costParameters.shared } : null,
    note: withNote ? { tokens: costParameters.note, requests: costParameters.noteRequests } : null,
    peak: compacted ? costParameters.compactAt : finalContext,
    compactedAt: compacted ? costParameters.compactAt : null,
  };
}
