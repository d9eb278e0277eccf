import { roundFloatError } from "../base/statistics.ts";
import type { CostWeights, GuessSettings, SessionContext } from "../model/session-context.ts";

const isWarm = ({ pause, lifetime }: SessionContext) => pause !== null && pause < lifetime;

export function computeRawAppendCost(session: SessionContext, guesses: GuessSettings): number {
  const { tokens, weights } = session;
  const { readWeight, writeWeight } = weights;
  return roundFloatError(guesses.guessRequests * readWeight * tokens + (isWarm(session) ? 0 : writeWeight * tokens));
}

/** `from` is the session that writes the note, if there is to be one. */
export function computeRawHandoffCost(from: SessionContext | null, fresh: CostWeights, guesses: GuessSettings): number {
  const { guessRequests: requests, guessStartTokens: start, guessNoteTokens: note } = guesses;
  const carried = fresh.writeWeight + requests * fresh.readWeight;
  if (!from) return roundFloatError(carried * start);
  const { readWeight, writeWeight, outputWeight } = from.weights;
  return roundFloatError(
    (isWarm(from) ? readWeight : writeWeight) * from.tokens + outputWeight * note + carried * (start + note),
  );
}
