import type { Fit } from "./reports.ts";

export const estimateTokens = (chars: number, { charsPerToken }: Fit): number => Math.ceil(chars / charsPerToken);
