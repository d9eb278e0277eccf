import { sumBy } from "../base/statistics.ts";
/** A task's work, independent of the context that it starts in, so that it can be priced on either route. */
export interface Shape {
  /** Requests on the main chain, and all of them. */
  requests: number;
  allRequests: number;
  /** Requests after the first that found the cache cold. */
  misses: number;
  /** Tokens added to the context, and how many of those its own later requests read again. */
  growth: number;
  carried: number;
  output: number;
  /** Subagents' tokens, scaled to the main model's price. They cost the same on both routes. */
  sideRead: number;
  sideWrite: number;
  sideOutput: number;
}

/** The state of the session that a task could have been appended to. */
export interface Arrival {
  related: boolean;
  /** Milliseconds since that session's cache was last used; null if there was no session. */
  pause: number | null;
  lifetime: number;
}

/** One finished task or turn, as a sample for the workload model. */
export interface Observation extends Arrival {
  endedAt: number;
  model: string;
  shape: Shape;
  /** Measured, not modelled. */
  cost: number;
  /** Whether the cache was warm, if it was appended. */
  warm: boolean | null;
  /** If it began a session: its first prompt less any note, and how much of that was read from the cache. */
  start: { tokens: number; shared: number } | null;
  /** If it began with a note. */
  note: { tokens: number; requests: number } | null;
  peak: number;
  /** The context at which it was compacted. */
  compactedAt: number | null;
}

export function mapShapeFields(getValue: (field: keyof Shape) => number): Shape {
  return {
    requests: getValue("requests"),
    allRequests: getValue("allRequests"),
    misses: getValue("misses"),
    growth: getValue("growth"),
    carried: getValue("carried"),
    output: getValue("output"),
    sideRead: getValue("sideRead"),
    sideWrite: getValue("sideWrite"),
    sideOutput: getValue("sideOutput"),
  };
}

/** Scales a shape to `allRequests` requests. */
export function scaleShapeToRequestCount(shape: Shape, allRequests: number): Shape {
  const scale = allRequests / shape.allRequests;
  const scaled = mapShapeFields((field) => shape[field] * scale);
  return {
    ...scaled,
    carried: shape.requests > 1 ? scaled.carried * scale : (scaled.growth * Math.max(0, scaled.requests - 1)) / 2,
  };
}

/** Adds `tokens`, which may be negative, to what the task reads at its start. */
export function addInitialTokens(shape: Shape, tokens: number): Shape {
  return { ...shape, growth: shape.growth + tokens, carried: shape.carried + tokens * shape.requests };
}

/** At most `maxShapes` mean shapes, in order of growth, each with its share of the samples. */
export function averageShapesByGrowth(shapes: Shape[], maxShapes: number): { shape: Shape; share: number }[] {
  const sorted = shapes.toSorted((a, b) => a.growth - b.growth);
  const count = Math.min(maxShapes, sorted.length);
  return Array.from({ length: count }, (_, index) => {
    const group = sorted.slice(
      Math.round((index * sorted.length) / count),
      Math.round(((index + 1) * sorted.length) / count),
    );
    const shape = mapShapeFields((field) => sumBy(group, (shape) => shape[field]) / group.length);
    return { shape, share: group.length / sorted.length };
  });
}

/** How long a session has been idle: within its cache lifetime, past that but within an hour, or longer. */
export type IdleBand = "withinLifetime" | "withinHour" | "later";

/** The probability of a cache hit in each idle band. */
export type HitProbabilities = Record<IdleBand, number>;
