import type { Route } from "../../proto/route.ts";
import type { Settings } from "../../proto/settings.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import type { Observation } from "../model/shape.ts";
import { LookaheadEstimator } from "../routing/lookahead-estimator.ts";
import { computeRatioCalibration, WINDOW_TASKS } from "../routing/ratio.ts";
import type { RoutingInput } from "../routing/route-choice.ts";
import { fitWorkloadModel, WINDOW_SHAPES } from "../routing/workload-model.ts";
import type { Episode } from "./episode.ts";

/** The daemon's rolling windows, for a replay. A task enters them only once it has ended. */
export class ReplayWindows {
  readonly #ratios = new Map<string, number[]>();
  readonly #shapes = new Map<string, Observation[]>();
  #running: { episode: Episode; route: Route; ratio: number; observation: Observation }[] = [];

  addRunningTask(episode: Episode, route: Route, ratio: number, observation: Observation): void {
    this.#running.push({ episode, route, ratio, observation });
  }

  advanceAndFitModels(
    { agent, project, lane, at }: Episode,
    settings: Settings,
  ): Pick<RoutingInput, "calibration" | "estimator"> {
    this.#addEndedTasks(at);
    const getRatios = (...key: unknown[]) => this.#ratios.get(JSON.stringify([agent, ...key])) ?? [];
    const getObservations = (...key: unknown[]) => this.#shapes.get(JSON.stringify([agent, ...key])) ?? [];
    const calibrateRoute = (route: Route) => computeRatioCalibration(getRatios(route, lane), getRatios(route));
    const toWindowPair = (window: Observation[]) => ({ tasks: window, all: window });
    const windows = {
      lane: lane === null ? [] : getObservations("lane", lane),
      project: toWindowPair(getObservations("project", project)),
      agent: toWindowPair(getObservations()),
    };
    const workloadModel =
      settings.policy === "lookahead"
        ? fitWorkloadModel(getAgentAdapter(agent).cache.hitProbabilities, windows, settings)
        : null;
    return {
      calibration: { append: calibrateRoute("append"), handoff: calibrateRoute("handoff") },
      estimator: workloadModel && new LookaheadEstimator(workloadModel),
    };
  }

  #addEndedTasks(now: number): void {
    const ended = this.#running.filter(({ observation }) => observation.endedAt <= now);
    this.#running = this.#running.filter(({ observation }) => observation.endedAt > now);
    for (const { episode, route, ratio, observation } of ended) {
      const { agent, project, lane } = episode;
      for (const key of [[route, lane], [route]]) pushToWindow(this.#ratios, [agent, ...key], ratio, WINDOW_TASKS);
      for (const key of [["lane", lane], ["project", project], []])
        pushToWindow(this.#shapes, [agent, ...key], observation, WINDOW_SHAPES);
    }
  }
}

function pushToWindow<T>(windows: Map<string, T[]>, key: unknown[], value: T, size: number): void {
  const name = JSON.stringify(key);
  windows.set(name, [...(windows.get(name) ?? []), value].slice(-size));
}
