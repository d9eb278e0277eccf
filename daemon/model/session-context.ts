import type { Settings } from "../../proto/settings.ts";

/** The weights of a cache read, a cache write and an output token. */
export interface CostWeights {
  readWeight: number;
  writeWeight: number;
  outputWeight: number;
  /** Dollars for one unit of cost; null if the model is unpriced. */
  usdPerUnit: number | null;
}

export type GuessSettings = Pick<Settings, "guessRequests" | "guessStartTokens" | "guessNoteTokens">;

/** A session's size, cache state and prices. */
export interface SessionContext {
  tokens: number;
  /** Milliseconds since its cache was last used; null if none of it is cached. */
  pause: number | null;
  lifetime: number;
  weights: CostWeights;
}
