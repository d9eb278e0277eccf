import type { Agent } from "../../proto/fields.ts";
import type { TaskSpec } from "../model/task-record.ts";
import type { Thread } from "../model/thread.ts";
import { LIFETIME_MS } from "../model/thread.ts";
import { getModelWindow, hasExtendedWindow } from "../pricing/context-window.ts";
import { computeConformalMargin } from "../routing/range-calibration.ts";
import type { Candidate, RoutingInput } from "../routing/route-choice.ts";
import { getContextWindow, getCostWeights, resolveModel } from "../sessions/session-context.ts";
import type { ReadContext } from "../store/context.ts";
import { computeLaneCalibration } from "./calibration.ts";
import type { EstimationContext } from "./context.ts";

/**
 * A fresh session is assumed to resemble `latest`, the newest candidate. With none, the raw formula keeps its default
 * weights, and the look-ahead uses the project's latest observation.
 */
export function buildRoutingInput(
  context: EstimationContext,
  taskSpec: TaskSpec,
  candidates: Candidate[],
  latest: Thread | null,
): RoutingInput {
  const { now } = context;
  const estimator = context.workloadModels.getOrFitEstimator(context, taskSpec);
  const contextState = latest?.contextState;
  const latestObservation = estimator?.workloadModel.latest;
  const lifetime = contextState ? LIFETIME_MS[contextState.lifetime] : undefined;
  const model = resolveModel(taskSpec.model, contextState?.model ?? latestObservation?.model ?? null);
  return {
    candidates,
    noCandidateReason: "no session to append to",
    fresh: {
      raw: getCostWeights(context, contextState ? model : taskSpec.model, lifetime ?? 0),
      weights: getCostWeights(context, model, lifetime ?? latestObservation?.lifetime ?? 0),
      window: latest
        ? getContextWindow(context, latest, taskSpec.model)
        : model === null
          ? null
          : getModelWindow(context.getPrice, hasExtendedWindow(taskSpec.model ?? "") ? `${model}[1m]` : model, now),
    },
    expectedRequests: taskSpec.expectedRequests,
    calibration: {
      append: computeLaneCalibration(context, taskSpec.agent, "append", taskSpec.lane),
      handoff: computeLaneCalibration(context, taskSpec.agent, "handoff", taskSpec.lane),
    },
    estimator,
    rangeMargin: computeAgentConformalMargin(context, taskSpec.agent),
    settings: context.settings,
  };
}

export const computeAgentConformalMargin = ({ store }: ReadContext, agent: Agent): number =>
  computeConformalMargin(store.metadata.get("rangeScores")?.[agent]?.map(([, score]) => score) ?? []);
