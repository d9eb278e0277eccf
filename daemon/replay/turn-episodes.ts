import { AGENTS } from "../../proto/constants.ts";
import type { TimeWindow } from "../../proto/time.ts";
import type { Thread } from "../model/thread.ts";
import { LIFETIME_MS } from "../model/thread.ts";
import { normalizeModelId } from "../pricing/model-id.ts";
import type { Overheads } from "../routing/cost-model.ts";
import { capCompactionByWindow } from "../routing/lookahead-estimator.ts";
import { estimateCompactionThreshold, estimateInitialPromptSize, WINDOW_SHAPES } from "../routing/workload-model.ts";
import { listPastTurns, type PastTurn } from "../sessions/past-turns.ts";
import { getContextWindow, getCostWeights } from "../sessions/session-context.ts";
import type { ReadContext } from "../store/context.ts";
import type { Episode } from "./episode.ts";

export interface PastEpisode extends Episode {
  /** The session's context before the turn; null if the turn opened it. */
  context: number | null;
}

export interface Assumptions extends Pick<Overheads, "note" | "reread"> {
  /** Overrides each model's own read weight. */
  readWeight: number | null;
}

/** Every past turn as a task, in time order. */
export function convertTurnsToEpisodes(
  context: ReadContext,
  { since, until }: TimeWindow,
  assumed: Assumptions,
): PastEpisode[] {
  const projects = new Map<string, { thread: Thread; turns: PastTurn[] }[]>();
  for (const agent of AGENTS) {
    for (const thread of [...context.store.threads.listRecentSessions(agent)]) {
      const turns = listPastTurns(context.store, thread, context.getPrice).filter(
        ({ at }) => at >= since && at < until,
      );
      const key = JSON.stringify([agent, thread.cwd]);
      if (turns.length > 0) projects.set(key, [...(projects.get(key) ?? []), { thread, turns }]);
    }
  }

  const episodes: PastEpisode[] = [];
  let chainCount = 0;
  for (const sessions of projects.values()) {
    const projectTurns = sessions.flatMap(({ turns }) => turns).sort((a, b) => a.at - b.at);
    const turnIndexes = new Map(projectTurns.map((turn, turnCount) => [turn, turnCount]));
    const chains: { chain: number; last: PastTurn }[] = [];

    for (const { thread, turns } of sessions.sort((a, b) => (a.turns[0]?.at ?? 0) - (b.turns[0]?.at ?? 0))) {
      const [first, last] = [turns[0], turns.at(-1)];
      if (!first || !last) continue;
      // A new session could have been appended to the latest one in its project that was over by then.
      const endedChains = chains.filter((chain) => chain.last.observation.endedAt <= first.at);
      const joined = endedChains.sort((a, b) => b.last.observation.endedAt - a.last.observation.endedAt)[0];
      const chain = joined?.chain ?? chainCount++;
      const previous = joined?.last.contextState;
      if (joined) joined.last = last;
      else chains.push({ chain, last });

      const window = getContextWindow(context, thread);
      for (const turn of turns) {
        const { at, context: contextTokens, contextState } = turn;
        const sameModel = previous && normalizeModelId(previous.model) === normalizeModelId(contextState.model);
        const firstArrival = { related: false, pause: sameModel ? at - (previous.cachedAt ?? 0) : null };
        const observation =
          turn === first && (contextTokens === null || joined)
            ? { ...turn.observation, ...firstArrival }
            : turn.observation;
        const weights = getCostWeights(context, observation.model, LIFETIME_MS[contextState.lifetime]);
        // The overheads use only the turns up to this one.
        const turnCount = (turnIndexes.get(turn) ?? 0) + 1;
        const observations = projectTurns
          .slice(Math.max(0, turnCount - WINDOW_SHAPES), turnCount)
          .map((pastTurn) => pastTurn.observation);
        const { start, shared } = estimateInitialPromptSize(observations) ?? {
          start: context.settings.guessStartTokens,
          shared: 0,
        };
        const compactAt = capCompactionByWindow(estimateCompactionThreshold(observations), window);
        episodes.push({
          agent: thread.agent,
          project: thread.cwd ?? "",
          lane: null,
          initialContext: null,
          chain,
          at,
          context: contextTokens,
          observation,
          window,
          warm: observation.warm ?? (observation.pause ?? Infinity) < observation.lifetime,
          costParameters: {
            ...weights,
            readWeight: assumed.readWeight ?? weights.readWeight,
            start,
            shared,
            note: assumed.note,
            noteRequests: 1,
            reread: assumed.reread,
            compactAt,
          },
        });
      }
    }
  }
  return episodes.sort((a, b) => a.at - b.at);
}
