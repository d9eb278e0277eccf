import type { Settings } from "../../proto/settings.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { buildRoutingInput } from "../estimation/routing-input.ts";
import { addInitialTokens } from "../model/shape.ts";
import { listTaskSessions, type TaskRecord } from "../model/task-record.ts";
import { capCompactionByWindow } from "../routing/lookahead-estimator.ts";
import type { RoutingInput } from "../routing/route-choice.ts";
import { getContextWindow, getCostWeights } from "../sessions/session-context.ts";
import type { Episode } from "./episode.ts";
import { buildEpisodeRoutingInput } from "./replay.ts";

export interface TaskEpisode extends Episode {
  /** The current calibration and estimator, since future tasks will be routed by those. */
  currentModels: Pick<RoutingInput, "calibration" | "estimator">;
}

export const buildCurrentRoutingInput = (
  episode: TaskEpisode,
  context: number | null,
  settings: Settings,
): RoutingInput => buildEpisodeRoutingInput(episode, context, episode.currentModels, settings);

/** Recorded tasks as episodes, in routing order. A task continues the chain of the last task in its session. */
export function convertTasksToEpisodes(context: EstimationContext, newestFirst: TaskRecord[]): TaskEpisode[] {
  const { guessStartTokens: start, guessNoteTokens: note } = context.settings;
  const defaultOverheads = { start, shared: 0, note, noteRequests: 1, reread: 0, compactAt: Infinity };
  const chainEnds = new Map<string | null | undefined, number>();
  return newestFirst.toReversed().flatMap((task) => {
    const { observation, agent, cwd, lane, candidateTokens } = task;
    if (!observation) return [];
    const from =
      task.route === "append" ? listTaskSessions(task, "work")[0] : (task.noteSessionId ?? task.bestCandidateId);
    const previousChain = chainEnds.get(from);
    const chain = previousChain ?? task.number;
    chainEnds.delete(from);
    if (task.session !== null) chainEnds.set(task.session, chain);

    const { calibration, estimator } = buildRoutingInput(context, task, [], null);
    const overheads = estimator?.workloadModel.overheads ?? defaultOverheads;
    const thread = task.session === null ? undefined : context.store.threads.find(task.session);
    const window = thread ? getContextWindow(context, thread) : null;
    const compactAt = capCompactionByWindow(overheads.compactAt, window);
    // The replay charges for re-reading wherever its own routes hand off.
    const reread = Math.min(
      observation.shape.growth,
      overheads.reread * (task.handoffCount + (observation.note ? 1 : 0)),
    );
    return {
      ...{ agent, project: cwd, lane, chain, at: task.routedAt, window, currentModels: { calibration, estimator } },
      initialContext: previousChain === undefined ? candidateTokens : null,
      observation: { ...observation, shape: addInitialTokens(observation.shape, -reread) },
      warm: observation.warm ?? (observation.pause ?? Infinity) < observation.lifetime,
      costParameters: { ...overheads, ...getCostWeights(context, observation.model, observation.lifetime), compactAt },
    };
  });
}
