import { minBy } from "../base/statistics.ts";
import type { ApiRequest } from "../model/events.ts";
import type { RequestRow } from "../model/rows.ts";
import type { TurnScoped } from "../store/session-turns.ts";

export const compareByTime = (a: { at: number }, b: { at: number }) => a.at - b.at;

export const isMainChain = (request: TurnScoped<RequestRow>): boolean => request.chain === "main" && !request.subagent;

/** Excludes a fork's zeroed copies of old requests, which show nothing about the context. */
export const isMainChainWithContext = (request: TurnScoped<RequestRow>): boolean =>
  isMainChain(request) && request.context > 0;

/** The model that made most of these requests. */
export function getMostUsedModel(requests: ApiRequest[]): string {
  const counts = new Map<string, number>();
  for (const { model } of requests) counts.set(model, (counts.get(model) ?? 0) + 1);
  return minBy([...counts].reverse(), ([, count]) => -count)?.[0] ?? "unknown";
}
