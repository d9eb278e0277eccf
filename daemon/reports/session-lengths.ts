import type { SessionLengths } from "../../proto/reports.ts";
import { roundFloatError, sumBy } from "../base/statistics.ts";
import { computeUsd } from "../pricing/cost.ts";
import { type Fold, toCostShare } from "./fold/trace.ts";

const LENGTH_BOUNDS = [1, 11, 31, 101, 301];

export interface SessionSpend {
  /** Its own requests over its whole life, in the window or not. */
  length: number;
  requests: number;
  cost: number;
  usd: number;
}

/** Cost by the length of the session that a request was part of. A subagent goes with its session. */
export function createSessionLengthsFold(): Fold<{ lengths: SessionLengths; sessions: SessionSpend[] }> {
  const spendBySession = new Map<string, SessionSpend>();
  return {
    add({ thread, session, steps }) {
      const spend = spendBySession.getOrInsertComputed(session.id, () => ({ length: 1, requests: 0, cost: 0, usd: 0 }));
      if (thread.parent === null) spend.length = Math.max(1, steps.length);
      for (const { counted, cost, row, price } of steps) {
        if (!counted) continue;
        spend.requests++;
        spend.cost += cost;
        if (price) spend.usd += computeUsd(row, price);
      }
    },
    finish(total) {
      const sessions = [...spendBySession.values()].filter(({ requests }) => requests > 0);
      const rows = LENGTH_BOUNDS.map((from, index) => {
        const next = LENGTH_BOUNDS[index + 1];
        const bucket = sessions.filter(({ length }) => length >= from && length < (next ?? Infinity));
        const sumField = (field: "requests" | "cost" | "usd") => sumBy(bucket, (session) => session[field]);
        const [requests, cost] = [sumField("requests"), sumField("cost")];
        const costPerRequest = requests > 0 ? roundFloatError(cost / requests) : null;
        return {
          from,
          to: next ? next - 1 : null,
          sessions: bucket.length,
          requests,
          costPerRequest,
          ...toCostShare({ cost, usd: sumField("usd") }, total),
        };
      });
      return { lengths: rows, sessions };
    },
  };
}
