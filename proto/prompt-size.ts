import type { Tokens } from "./usage.ts";

/** All input tokens, cached or not. */
export const getPromptSize = (tokens: Tokens): number =>
  tokens.input + tokens.cacheRead + tokens.cacheWrite5m + tokens.cacheWrite1h;
