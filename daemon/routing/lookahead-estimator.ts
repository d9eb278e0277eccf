import type { CostWeights, SessionContext } from "../model/session-context.ts";
import type { Shape } from "../model/shape.ts";
import {
  type CostParameters,
  computeFreshStartCostAndContext,
  computeHandoffNoteCost,
  computeResumeCostAndContext,
} from "./cost-model.ts";
import { type Forecasts, forecastTaskCost, type SessionEntry, scaleNearestShapes } from "./forecast.ts";
import {
  buildShapeMixture,
  computeExpectedCost,
  computeValueFunction,
  type ShapeMixture,
  type ValueFunction,
} from "./value-function.ts";
import { classifyIdleTime, type WorkloadModel } from "./workload-model.ts";

/** The CLIs compact at about this share of the window. */
const COMPACTION_WINDOW_SHARE = 0.9;

/** The observed compaction threshold, capped by the model's window. */
export const capCompactionByWindow = (observedThreshold: number, window: number | null): number =>
  Math.min(observedThreshold, (window ?? Infinity) * COMPACTION_WINDOW_SHARE);

export interface TaskHints {
  related: boolean;
  expectedRequests: number | null;
}

/** One route for one task, priced on the learned shapes. */
export interface RouteProjection {
  /** The task's own mean cost, and what its context will cost the tasks after it. */
  computeExpectedCost(): { now: number; later: number };
  computeForecast(): Forecasts;
}

/** Prices routes with one workload model, and caches its value functions. */
export class LookaheadEstimator {
  readonly workloadModel: WorkloadModel;
  readonly #valueFunctions = new Map<string, ValueFunction>();
  readonly #mixtures = new WeakMap<Shape[], ShapeMixture>();

  constructor(workloadModel: WorkloadModel) {
    this.workloadModel = workloadModel;
  }

  getCostParameters(weights: CostWeights, window: number | null): CostParameters {
    const { overheads } = this.workloadModel;
    return { ...overheads, ...weights, compactAt: capCompactionByWindow(overheads.compactAt, window) };
  }

  selectShapes({ related, expectedRequests }: TaskHints): Shape[] {
    const shapes = this.workloadModel.shapes[related ? "related" : "unrelated"];
    return expectedRequests === null ? shapes : scaleNearestShapes(shapes, expectedRequests);
  }

  createAppendCostProjection(
    shapes: Shape[],
    session: SessionContext,
    window: number | null,
    limit: number,
  ): RouteProjection {
    const costParameters = this.getCostParameters(session.weights, window);
    const computeEntry = (warm: number) => computeResumeCostAndContext(session.tokens, warm, costParameters);
    return this.#createProjection(
      { warm: computeEntry(1), cold: computeEntry(0), hitProbability: this.#getHitProbability(session) },
      shapes,
      costParameters,
      limit,
    );
  }

  /** `from` is the session that writes the note, if there is to be one. */
  createHandoffCostProjection(
    shapes: Shape[],
    from: SessionContext | null,
    fresh: CostWeights,
    window: number | null,
    limit: number,
  ): RouteProjection {
    const costParameters = this.getCostParameters(fresh, window);
    const { cost, context } = computeFreshStartCostAndContext(from !== null, costParameters);
    const computeEntry = (warm: number) => ({
      cost: cost + (from ? computeHandoffNoteCost(from.tokens, warm, { ...costParameters, ...from.weights }) : 0),
      context,
    });
    return this.#createProjection(
      { warm: computeEntry(1), cold: computeEntry(0), hitProbability: from ? this.#getHitProbability(from) : 1 },
      shapes,
      costParameters,
      limit,
    );
  }

  /** After a compaction or a model change, nothing is cached. */
  #getHitProbability(session: SessionContext): number {
    return session.pause === null ? 0 : this.workloadModel.hitProbabilities[classifyIdleTime(session)];
  }

  #createProjection(
    entry: SessionEntry,
    shapes: Shape[],
    costParameters: CostParameters,
    limit: number,
  ): RouteProjection {
    return {
      computeForecast: () => forecastTaskCost(entry, shapes, costParameters),
      computeExpectedCost: () => {
        const { warm, cold, hitProbability } = entry;
        const mixture = this.#mixtures.get(shapes) ?? buildShapeMixture(shapes);
        this.#mixtures.set(shapes, mixture);
        const mean = { cost: hitProbability * warm.cost + (1 - hitProbability) * cold.cost, context: warm.context };
        return computeExpectedCost(
          mean,
          mixture,
          costParameters,
          this.#getOrComputeValueFunction(costParameters, limit),
        );
      },
    };
  }

  #getOrComputeValueFunction(costParameters: CostParameters, limit: number): ValueFunction {
    const key = [
      costParameters.readWeight,
      costParameters.writeWeight,
      costParameters.outputWeight,
      costParameters.compactAt,
      limit,
    ].join();
    const valueFunction =
      this.#valueFunctions.get(key) ?? computeValueFunction(this.workloadModel, costParameters, limit);
    this.#valueFunctions.set(key, valueFunction);
    return valueFunction;
  }
}
