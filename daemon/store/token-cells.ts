import type { Tokens } from "../../proto/usage.ts";
export type TokenCells = [input: number, cacheRead: number, cacheWrite5m: number, cacheWrite1h: number, output: number];

/** In both a request row and a sum, the token counts are cells 9 to 13. */
type CellsWithTokens = Record<9 | 10 | 11 | 12 | 13, number>;

export const packTokens = ({ input, cacheRead, cacheWrite5m, cacheWrite1h, output }: Tokens): TokenCells => [
  input,
  cacheRead,
  cacheWrite5m,
  cacheWrite1h,
  output,
];

export const unpackTokens = (cells: CellsWithTokens): Tokens => ({
  input: cells[9],
  cacheRead: cells[10],
  cacheWrite5m: cells[11],
  cacheWrite1h: cells[12],
  output: cells[13],
});
