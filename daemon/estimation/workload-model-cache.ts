import type { Agent } from "../../proto/fields.ts";
import type { Settings } from "../../proto/settings.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import { LruCache } from "../base/lru-cache.ts";
import { runTimeSliced, runToCompletion } from "../base/time-slicing.ts";
import type { Observation } from "../model/shape.ts";
import { DEFAULT_LANE } from "../model/task-record.ts";
import type { Thread } from "../model/thread.ts";
import { LookaheadEstimator } from "../routing/lookahead-estimator.ts";
import { fitWorkloadModel, WINDOW_SHAPES } from "../routing/workload-model.ts";
import { getDefaultLeaseMs } from "../sessions/availability.ts";
import { listPastTurns, type PastTurn } from "../sessions/past-turns.ts";
import type { ReadContext } from "../store/context.ts";
import type { ObservationScope } from "../store/tables/observations.ts";

/**
 * A model with this many samples changes little, so it is reused for this long, and this many tasks, after new data.
 */
const STALE_MODEL_LIMITS = { samples: 50, ms: 2000, tasks: 3 };
const MAX_SESSIONS = 2 * WINDOW_SHAPES;
const MAX_CACHE_ENTRIES = 2000;

type ModelScope = { agent: Agent; cwd: string; lane: string };

/** Fits workload models on the store's observations, and caches each until there is new data. */
export class WorkloadModelCache {
  readonly #isImporting: () => boolean;
  readonly #models = new LruCache<
    string,
    { estimator: LookaheadEstimator | null; dataVersion: number; tasks: number; at: number; settings: Settings }
  >(MAX_CACHE_ENTRIES);
  readonly #turns = new LruCache<number, { sessionVersion: string; turns: PastTurn[] }>(MAX_CACHE_ENTRIES);
  #dataVersion = 0;
  #sampleCount = 0;

  constructor(isImporting: () => boolean) {
    this.#isImporting = isImporting;
  }

  /** Called when transcript lines were committed, or a task became a training sample. */
  invalidate(cause: "lines" | "task"): void {
    this.#dataVersion++;
    if (cause === "task") this.#sampleCount++;
  }

  /** null until enough shapes are known. */
  getOrFitEstimator(context: ReadContext, scope: ModelScope): LookaheadEstimator | null {
    const { now, settings } = context;
    const key = JSON.stringify([scope.agent, scope.cwd, scope.lane]);
    const cached = this.#models.get(key);
    if (cached?.settings !== settings) return runToCompletion(this.#fitAndCacheModel(context, key, scope));
    if (cached.dataVersion === this.#dataVersion) return cached.estimator;
    const isRecent = Math.abs(now - cached.at) < STALE_MODEL_LIMITS.ms;
    if (this.#isImporting()) {
      // An import invalidates the cache continuously, so routes use the stale model while it is refitted.
      cached.at = isRecent ? cached.at : now;
      if (!isRecent) runTimeSliced(this.#fitAndCacheModel(context, key, scope)).catch(() => this.#models.delete(key));
      return cached.estimator;
    }
    const isSteady =
      (cached.estimator?.workloadModel.samples ?? 0) >= STALE_MODEL_LIMITS.samples &&
      this.#sampleCount - cached.tasks < STALE_MODEL_LIMITS.tasks;
    return isRecent && isSteady ? cached.estimator : runToCompletion(this.#fitAndCacheModel(context, key, scope));
  }

  *#fitAndCacheModel(
    context: ReadContext,
    key: string,
    { agent, cwd, lane }: ModelScope,
  ): Generator<void, LookaheadEstimator | null> {
    const { store, now, settings } = context;
    const state = { dataVersion: this.#dataVersion, tasks: this.#sampleCount, settings };
    // Tasks in the default lane are unrelated to each other, so their project predicts better.
    const ownLane = lane === DEFAULT_LANE ? [] : store.observations.listLatest({ agent, lane }, WINDOW_SHAPES);
    const windows = {
      lane: ownLane,
      project: yield* this.#readObservationWindow(context, { agent, cwd }),
      agent: yield* this.#readObservationWindow(context, { agent }),
    };
    const workloadModel = fitWorkloadModel(getAgentAdapter(agent).cache.hitProbabilities, windows, state.settings);
    const estimator = workloadModel && new LookaheadEstimator(workloadModel);
    this.#models.set(key, { ...state, estimator, at: now });
    return estimator;
  }

  *#readObservationWindow(
    context: ReadContext,
    scope: ObservationScope,
  ): Generator<void, { tasks: Observation[]; all: Observation[] }> {
    const { store } = context;
    const tasks = store.observations.listLatest(scope, WINDOW_SHAPES);
    const turns: Observation[] = [];
    let sessions = 0;
    for (const session of store.threads.listRecentSessions(scope.agent, "cwd" in scope ? scope.cwd : undefined)) {
      if (tasks.length === WINDOW_SHAPES || turns.length >= WINDOW_SHAPES || ++sessions > MAX_SESSIONS) break;
      turns.push(...this.#listUnownedTurns(context, session));
      yield;
    }
    return { tasks, all: [...tasks, ...turns].sort((a, b) => a.endedAt - b.endedAt).slice(-WINDOW_SHAPES) };
  }

  /** The observations of a session's finished turns that no routed task owns. */
  #listUnownedTurns(context: ReadContext, session: Thread): Observation[] {
    const sessionVersion = `${session.lastAt} ${session.rowCounts.requests} ${context.store.threads.countChildren(session.id)}`;
    let cached = this.#turns.get(session.number);
    if (cached?.sessionVersion !== sessionVersion) {
      cached = { sessionVersion, turns: listPastTurns(context.store, session, context.getPrice, WINDOW_SHAPES) };
      this.#turns.set(session.number, cached);
    }
    const { turns } = cached;
    const isInProgress = session.turnInProgress && session.lastAt > context.now - getDefaultLeaseMs(context);
    // A meter is not a training sample, so its turns are still used.
    const spans = context.store.tasks
      .listSpans(session.id, 0)
      .filter(
        ({ from, to, task }) => turns.some(({ at }) => from <= at && at <= to) && context.store.tasks.get(task)?.route,
      );
    return turns
      .filter(({ at, latest }) => !(isInProgress && latest) && !spans.some(({ from, to }) => from <= at && at <= to))
      .map(({ observation }) => observation);
  }
}
