import type { Agent } from "../../proto/fields.ts";
import type { Route } from "../../proto/route.ts";
import { quantile, sortAscending } from "../base/statistics.ts";
import type { GuessSettings } from "../model/session-context.ts";
import type { RatioCalibration } from "../routing/ratio.ts";
import { computeRatioCalibration, MIN_TASKS } from "../routing/ratio.ts";
import type { ReadContext } from "../store/context.ts";
import type { ReadonlyStore } from "../store/store.ts";
import type { CalibrationWindowKey } from "../store/tables/tasks.ts";

export const serializeGuessSettings = (guesses: GuessSettings) =>
  [guesses.guessRequests, guesses.guessStartTokens, guesses.guessNoteTokens].join();

export const listCalibrationRatios = ({ store, settings }: ReadContext, key: CalibrationWindowKey): number[] =>
  store.tasks
    .getWindow(key)
    .flatMap((sample) => (sample.guessSignature === serializeGuessSettings(settings) ? sample.ratio : []));

export const computeLaneCalibration = (
  context: ReadContext,
  agent: Agent,
  route: Route,
  lane: string,
): RatioCalibration =>
  computeRatioCalibration(
    listCalibrationRatios(context, [agent, route, lane]),
    listCalibrationRatios(context, [agent, route, null]),
  );

/** The 90th percentile of a lane's recent measured costs. null while it has too few. */
export function getLaneP90Cost(store: ReadonlyStore, agent: Agent, lane: string): number | null {
  const costs = (["append", "handoff"] as const).flatMap((route) => store.tasks.getWindow([agent, route, lane]));
  return costs.length < MIN_TASKS ? null : quantile(sortAscending(costs.map(({ cost }) => cost)), 0.9);
}
