import { formatCompact } from "../../proto/format.ts";
import { sum } from "../base/statistics.ts";
import type { SessionContext } from "../model/session-context.ts";

export type PingAdvice =
  { advice: "wait" | "ping"; dueIn: number; reason: string } | { advice: "stop"; reason: string };

/**
 * Advises pinging until one more ping would bring the total above the cache rewrite that it avoids. For any length of
 * wait, that costs at most twice the optimum.
 */
export function computePingAdvice(
  { tokens, pause, lifetime, weights }: SessionContext,
  pingCosts: number[],
  leadMs: number,
): PingAdvice {
  if (pause === null || pause >= lifetime) return { advice: "stop", reason: "the cache is cold already" };
  const avoided = (weights.writeWeight - weights.readWeight) * tokens;
  const total = sum(pingCosts);
  // Uses the cheapest ping so far, since a late ping that rewrote the cache does not predict the next.
  const next = Math.max(weights.readWeight * tokens, pingCosts.length > 0 ? Math.min(...pingCosts) : 0);
  const comparison = `~${formatCompact(total + next)} in pings, with the next, against a rewrite of ~${formatCompact(avoided)}`;
  if (total + next > avoided) return { advice: "stop", reason: `pinging no longer pays: ${comparison}` };
  // A lead near the whole lifetime would request pings continuously.
  const dueIn = lifetime - pause - Math.min(leadMs, lifetime / 2);
  return { advice: dueIn <= 0 ? "ping" : "wait", dueIn, reason: comparison };
}
