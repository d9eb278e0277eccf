import { HOUR, MINUTE } from "../../proto/duration.ts";
import type { AgentSetting } from "../../proto/tuning.ts";
import type { SettingsInForce } from "../agents/adapter.ts";
import { median } from "../base/statistics.ts";
import type { CompactionModel } from "./compaction-model.ts";
import { fitCompactionModel } from "./compaction-model.ts";
import type { ReplayCost } from "./replay-thread.ts";
import { simulateThreadCost } from "./replay-thread.ts";
import type { ThreadHistory } from "./thread-history.ts";

export interface ThreadInForce {
  history: ThreadHistory;
  settings: SettingsInForce;
  /** The latest that its model's window lets it compact. */
  maxThreshold: number;
  lastAt: number;
}

/** Values for the user's file. A lifetime is in minutes. */
export type CandidateSettings = Partial<Record<AgentSetting, number>>;

type LifetimeSetting = Exclude<AgentSetting, "compactAt">;

/** The account's default lifetime is taken from this many of the latest threads. */
const RECENT_THREADS = 5;

const getLifetimeSetting = ({ history }: ThreadInForce): LifetimeSetting =>
  history.isSubagent ? "subagentCacheLifetime" : "cacheLifetime";

/** Replays all of one agent's threads. */
export class AgentReplay {
  readonly threads: ThreadInForce[];
  readonly model: CompactionModel;
  /** In minutes, where no layer sets it. */
  readonly accountLifetimes: Record<LifetimeSetting, number>;
  readonly #results = new Map<ThreadInForce, Map<number | null, ReplayCost>>();
  /** The highest context of each thread if it never compacted. */
  readonly #peaks: Map<ThreadInForce, number>;

  constructor(threads: ThreadInForce[]) {
    this.threads = threads;
    this.model = fitCompactionModel(threads.map(({ history }) => history));
    this.#peaks = new Map(threads.map((thread) => [thread, computePeakWithoutCompaction(thread.history)]));
    const inferAccountLifetime = (setting: LifetimeSetting) => {
      const recent = threads
        .filter((thread) => getLifetimeSetting(thread) === setting)
        .sort((a, b) => b.lastAt - a.lastAt)
        .slice(0, RECENT_THREADS);
      const longCount = recent.filter(({ history }) => (history.steps.at(-1)?.lifetimeMs ?? 0) >= HOUR).length;
      return 2 * longCount > recent.length ? 60 : 5;
    };
    this.accountLifetimes = {
      cacheLifetime: inferAccountLifetime("cacheLifetime"),
      subagentCacheLifetime: inferAccountLifetime("subagentCacheLifetime"),
    };
  }

  /** The cost with `candidate` written to the user's file. A thread that a stronger layer governs is unchanged. */
  computeCost(candidate: CandidateSettings, model = this.model): ReplayCost {
    return this.#sumReplayCosts((thread) => {
      const { settings, maxThreshold, history } = thread;
      const setting = getLifetimeSetting(thread);
      const lifetime = settings[setting];
      const minutes =
        lifetime &&
        ((lifetime.overriddenBy ? undefined : candidate[setting]) ?? lifetime.value ?? this.accountLifetimes[setting]);
      const lifetimeMs = minutes === undefined ? null : minutes * MINUTE;
      const compactAt = Math.min(
        maxThreshold,
        (settings.compactAt.overriddenBy ? undefined : candidate.compactAt) ?? settings.compactAt.value,
      );
      const replay = () => simulateThreadCost(history, { compactAt, lifetimeMs }, model, this.model.rereadTokens);
      // Most threads are too short for the threshold to matter.
      if (compactAt <= (this.#peaks.get(thread) ?? Infinity)) return replay();
      return this.#results.getOrInsertComputed(thread, () => new Map()).getOrInsertComputed(lifetimeMs, replay);
    });
  }

  /** No transcript records a threshold, so each thread's is taken from where it really compacted. */
  computeCostAtObservedThresholds(): ReplayCost {
    return this.#sumReplayCosts(({ history }) => {
      const compactAt =
        history.compactions.length > 0
          ? median(history.compactions.map(({ contextBefore }) => contextBefore))
          : Infinity;
      return simulateThreadCost(history, { compactAt, lifetimeMs: null }, this.model, this.model.rereadTokens);
    });
  }

  #sumReplayCosts(replay: (thread: ThreadInForce) => ReplayCost): ReplayCost {
    const total = { usd: 0, compactions: 0 };
    for (const thread of this.threads) {
      const { usd, compactions } = replay(thread);
      total.usd += usd;
      total.compactions += compactions;
    }
    return total;
  }
}

function computePeakWithoutCompaction({ steps, fixedPrompt }: ThreadHistory): number {
  let [context, peak] = [0, 0];
  for (const { reset, prompt, growth } of steps) {
    context = reset === "restart" ? prompt : Math.max(fixedPrompt, context + growth);
    peak = Math.max(peak, context);
  }
  return peak;
}
