import { sumBy } from "../base/statistics.ts";
import { averageShapesByGrowth, type Shape } from "../model/shape.ts";
import {
  type CostParameters,
  type CostStep,
  computeFreshStartCostAndContext,
  computeHandoffNoteCost,
  computeResumeCostAndContext,
  simulateTaskCost,
} from "./cost-model.ts";
import type { WorkloadModel } from "./workload-model.ts";

export type ShapeMixture = ReturnType<typeof averageShapesByGrowth>;

/** What a session's context will cost the tasks that follow, over a context of none. */
export type ValueFunction = (context: number) => number;

const GRID_TOKENS = 5000;
const MAX_GRID_POINTS = 80;
const MIXTURE_SHAPES = 10;
/** The discount factor: the probability that another task follows. */
const DISCOUNT_FACTOR = 0.98;
const MAX_SWEEPS = 100;
const CONVERGENCE_TOLERANCE = 20;

export const buildShapeMixture = (shapes: Shape[]): ShapeMixture => averageShapesByGrowth(shapes, MIXTURE_SHAPES);

/** The mean cost of a task that enters a context, and of what it leaves to later tasks. */
export function computeExpectedCost(
  entry: CostStep,
  mixture: ShapeMixture,
  costParameters: CostParameters,
  valueFunction: ValueFunction,
): { now: number; later: number } {
  let now = entry.cost;
  let later = 0;
  for (const { shape, share } of mixture) {
    const step = simulateTaskCost(shape, entry.context, costParameters);
    now += share * step.cost;
    later += share * valueFunction(step.context);
  }
  return { now, later };
}

/** Value iteration over context size, where each later task takes its cheaper route. No append starts past `limit`. */
export function computeValueFunction(
  { shapes, arrivals }: WorkloadModel,
  costParameters: CostParameters,
  limit: number,
): ValueFunction {
  const maxContext = Math.min(limit, costParameters.compactAt);
  const steps = Math.min(Math.ceil(maxContext / GRID_TOKENS), MAX_GRID_POINTS);
  const contexts = Array.from({ length: steps + 1 }, (_, point) => (point * maxContext) / steps);
  const values = new Float64Array(steps + 1);

  // Past the limit only the note's price still grows.
  const computeNoteCostSlope = (warm: number) =>
    computeHandoffNoteCost(maxContext + 1, warm, costParameters) -
    computeHandoffNoteCost(maxContext, warm, costParameters);
  const slopePastLimit = sumBy(arrivals, ({ related, warm, share }) =>
    related ? DISCOUNT_FACTOR * share * computeNoteCostSlope(warm) : 0,
  );
  /** A value is a weighted sum of those on the grid, plus a constant. This adds `share` of one to `row`. */
  function addInterpolatedWeights(form: LinearForm, context: number, share: number): LinearForm {
    const point = (Math.min(Math.max(0, context), maxContext) / maxContext) * steps;
    const below = Math.min(Math.floor(point), steps - 1);
    form.weights[below] = (form.weights[below] ?? 0) + share * (below + 1 - point);
    form.weights[below + 1] = (form.weights[below + 1] ?? 0) + share * (point - below);
    form.constant += share * slopePastLimit * Math.max(0, context - maxContext);
    return form;
  }
  const createLinearForm = (constant: number): LinearForm => ({ constant, weights: contexts.map(() => 0) });

  // What each kind of task costs and leaves does not change from sweep to sweep.
  const kinds = [true, false].flatMap((related) => {
    const kindArrivals = arrivals.filter((arrival) => arrival.related === related);
    if (kindArrivals.length === 0) return [];
    const mixture = buildShapeMixture(related ? shapes.related : shapes.unrelated);
    const buildTaskCostLinearForm = (entry: CostStep) =>
      mixture.reduce((form, { shape, share }) => {
        const step = simulateTaskCost(shape, entry.context, costParameters);
        form.constant += share * step.cost;
        return addInterpolatedWeights(form, step.context, share);
      }, createLinearForm(entry.cost));
    const points = contexts.map((context) => ({
      append: context < limit - 1 ? buildTaskCostLinearForm({ cost: 0, context }) : createLinearForm(Infinity),
      entries: kindArrivals.map(({ warm, share }) => ({
        share: DISCOUNT_FACTOR * share,
        append: computeResumeCostAndContext(context, warm, costParameters).cost,
        note: related ? computeHandoffNoteCost(context, warm, costParameters) : 0,
      })),
    }));
    return { fresh: buildTaskCostLinearForm(computeFreshStartCostAndContext(related, costParameters)), points };
  });

  const next = new Float64Array(steps + 1);
  for (let sweep = 0, maxChange = Infinity; sweep < MAX_SWEEPS && maxChange > CONVERGENCE_TOLERANCE; sweep++) {
    next.fill(0);
    for (const kind of kinds) {
      const fresh = evaluateLinearForm(kind.fresh, values);
      kind.points.forEach(({ append, entries }, point) => {
        const appendValue = evaluateLinearForm(append, values);
        let value = next[point] ?? 0;
        for (const entry of entries) value += entry.share * Math.min(appendValue + entry.append, fresh + entry.note);
        next[point] = value;
      });
    }
    // Only differences matter, and they converge far sooner than the totals. Half steps prevent oscillation.
    maxChange = 0;
    for (let point = 0; point <= steps; point++) {
      const change = (next[point] ?? 0) - (next[0] ?? 0) - (values[point] ?? 0);
      values[point] = (values[point] ?? 0) + change * (sweep < 5 ? 1 : 0.5);
      maxChange = Math.max(maxChange, Math.abs(change));
    }
  }

  return (context) => {
    const point = (Math.min(Math.max(0, context), maxContext) / maxContext) * steps;
    const below = values[Math.floor(point)] ?? 0;
    return (
      below +
      ((values[Math.ceil(point)] ?? 0) - below) * (point % 1) +
      slopePastLimit * Math.max(0, context - maxContext)
    );
  };
}

interface LinearForm {
  constant: number;
  weights: number[];
}

function evaluateLinearForm({ constant, weights }: LinearForm, values: Float64Array): number {
  let sum = constant;
  for (let point = 0; point < weights.length; point++) sum += (weights[point] ?? 0) * (values[point] ?? 0);
  return sum;
}
