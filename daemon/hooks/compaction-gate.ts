import { DEFAULT_AGENT } from "../../proto/constants.ts";
import { formatCompact } from "../../proto/format.ts";
import type { Env } from "../../proto/home.ts";
import type { HookEvent } from "../../proto/hook.ts";
import type { HookProtocol } from "../agents/adapter.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import { LruCache } from "../base/lru-cache.ts";
import { sumBy } from "../base/statistics.ts";
import type { Thread } from "../model/thread.ts";
import { findOpenThresholdTrial, findSessionTrialArm, getOrAssignTrialArm } from "../sessions/arms.ts";
import { getContextWindow } from "../sessions/session-context.ts";
import type { ReadContext } from "../store/context.ts";
import { runInTransaction } from "../store/context.ts";
import { PAGE_ROWS } from "../store/paged-table.ts";

/** Tool results are at least this many bytes to a token, so the estimate of what they add is high. */
const MIN_BYTES_PER_TOKEN = 3;
/** Within this many tokens of its context window, a thread that asks twice with no response between may have overflowed. */
const OVERFLOW_RISK_TOKENS = 100_000;

/** Makes a trial's control sessions compact where they did before the change. */
export class CompactionGate {
  readonly #getContext: () => ReadContext;
  readonly #env: Env;
  /** The time of each thread's latest response, as of its last veto. */
  readonly #vetoedResponseTimes = new LruCache<string, number>(256);

  constructor(getContext: () => ReadContext, env: Env) {
    this.#getContext = getContext;
    this.#env = env;
  }

  get hasTrial(): boolean {
    return findOpenThresholdTrial(this.#getContext(), DEFAULT_AGENT) !== undefined;
  }

  /** Returns the reason to block an automatic compaction, or null. A session is assigned its arm on the first call. */
  assignArmAndVetoEarlyCompaction({ sessionId, agentId, cwd }: HookEvent, protocol: HookProtocol): string | null {
    const context = this.#getContext();
    const trial = findOpenThresholdTrial(context, DEFAULT_AGENT);
    const [session, ...subagents] = context.store.threads.listWithDescendants(sessionId);
    const thread = agentId === undefined ? session : subagents.find(({ id }) => protocol.matchesSubagent(id, agentId));
    const controls = getAgentAdapter(DEFAULT_AGENT).costControls;
    if (!trial || !controls || !session || !thread?.contextState || session.firstAt < trial.change.at) return null;
    const { model, at, context: contextTokens } = thread.contextState;
    if (controls.readSettings(this.#env, session.cwd ?? cwd, model).compactAt.overriddenBy) return null;

    const { arm, controlAt } =
      findSessionTrialArm(context, trial.change, sessionId) ??
      runInTransaction(context, (writeContext) =>
        getOrAssignTrialArm(writeContext, trial.change, sessionId, trial.part.before),
      );
    const window = getContextWindow(context, thread);
    // Blocking the compaction that follows an overflow would fail the request.
    if (arm !== "control" || window === null || thread.rejections) return null;
    const threshold = Math.min(controlAt, controls.getMaxThreshold(window));
    const nextPrompt = contextTokens + countPendingResultBytes(context, thread) / MIN_BYTES_PER_TOKEN;
    const mayHaveOverflowed =
      this.#vetoedResponseTimes.get(thread.id) === at && nextPrompt > window - OVERFLOW_RISK_TOKENS;
    if (nextPrompt >= threshold || mayHaveOverflowed) return null;
    this.#vetoedResponseTimes.set(thread.id, at);
    return `reckon: this session is in the control arm of trial c${trial.change.number}, so it compacts at ${formatCompact(threshold)} tokens as before`;
  }
}

/** The size of the tool results of the thread's latest request, which its next prompt will include. */
function countPendingResultBytes({ store }: ReadContext, { number, rowCounts }: Thread): number {
  const latestCalls = store.history.calls.list(number, Math.max(0, rowCounts.calls - PAGE_ROWS));
  return sumBy(latestCalls, ({ request, resultBytes }) =>
    request === rowCounts.requests - 1 ? (resultBytes ?? 0) : 0,
  );
}
