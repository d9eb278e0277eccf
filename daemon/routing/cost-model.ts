import type { CostWeights } from "../model/session-context.ts";
import type { Shape } from "../model/shape.ts";

// The one model of what a task costs in a context, shared by the look-ahead, forecasts and replays.

/** The overheads of a fresh session, in tokens. */
export interface Overheads {
  start: number;
  /** The part of any session's prefix that other sessions keep in the cache. */
  shared: number;
  note: number;
  noteRequests: number;
  /** The tokens that a new session reads again after a handoff. */
  reread: number;
  compactAt: number;
}

export interface CostParameters extends CostWeights, Overheads {}

/** A cost, and the context that it leaves. */
export interface CostStep {
  cost: number;
  context: number;
}

/** What a task pays on top of warm reads to enter a session. `warm` is the probability of a cache hit. */
export function computeResumeCostAndContext(
  context: number,
  warm: number,
  { readWeight, writeWeight, shared }: CostParameters,
): CostStep {
  return { cost: (1 - warm) * (writeWeight - readWeight) * Math.max(0, context - shared), context };
}

/** The old session reads its context and writes the note. */
export function computeHandoffNoteCost(context: number, warm: number, costParameters: CostParameters): number {
  return (
    computeResumeCostAndContext(context, warm, costParameters).cost +
    costParameters.readWeight * costParameters.noteRequests * context +
    costParameters.outputWeight * costParameters.note
  );
}

export function computeFreshStartCostAndContext(withNote: boolean, costParameters: CostParameters): CostStep {
  return computeResumeCostAndContext(
    costParameters.start + (withNote ? costParameters.note + costParameters.reread : 0),
    0,
    costParameters,
  );
}

/** The cost of a shape in a warm context. A compaction is modelled as a handoff. */
export function simulateTaskCost(shape: Shape, context: number, costParameters: CostParameters): CostStep {
  const { readWeight, writeWeight, outputWeight, compactAt } = costParameters;
  const { requests, growth } = shape;
  let reads = requests * context + shape.carried;
  let cost =
    writeWeight * (growth + shape.sideWrite) +
    outputWeight * (shape.output + shape.sideOutput) +
    readWeight * shape.sideRead;
  let end = context + growth;
  if (end > compactAt) {
    const after = computeFreshStartCostAndContext(true, costParameters);
    const dropped = Math.max(compactAt - after.context, compactAt / 4);
    const compactions = Math.ceil((end - compactAt) / dropped);
    // Growth is assumed to be even, so each compaction shrinks the remaining requests in proportion.
    const remaining = (end - compactAt - ((compactions - 1) * dropped) / 2) / Math.max(growth, 1);
    reads = Math.max(
      requests * (compactAt - dropped),
      reads - compactions * dropped * requests * Math.min(1, remaining),
    );
    cost += compactions * (computeHandoffNoteCost(compactAt, 1, costParameters) + after.cost);
    end -= compactions * dropped;
  }
  return { cost: cost + reads * (readWeight + ((writeWeight - readWeight) * shape.misses) / requests), context: end };
}
