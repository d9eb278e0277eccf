import type { TaskRequests } from "../../proto/task.ts";
import { toIsoString } from "../base/clock.ts";
import { roundFloatError } from "../base/statistics.ts";
import type { PriceLookup } from "../model/price.ts";
import type { TaskRecord } from "../model/task-record.ts";
import { computeInputEquivalentCost, getInputTokenPrice } from "../pricing/cost.ts";
import { getDefaultLeaseMs } from "../sessions/availability.ts";
import { isMainChain } from "../sessions/requests.ts";
import type { ReadContext } from "../store/context.ts";
import { listTaskUsageBySession } from "../tasks/measurement/owned-usage.ts";

/** Each request that a task owns, at the prices and in the unit of its record. */
export function listTaskRequests(context: ReadContext, task: TaskRecord): TaskRequests {
  const getPrice: PriceLookup = (model, at) =>
    (task.prices.find(([name]) => name === model) ?? [model, context.getPrice(model, at)])[1];
  const logged = listTaskUsageBySession(context.store, task, getDefaultLeaseMs(context)).flatMap(
    ({ session, role, requests }) =>
      requests.map((row) => {
        const sideRole = row.chain === "compaction" ? "compaction" : "subagent";
        return { row, sessionId: session, role: isMainChain(row) ? role : sideRole } as const;
      }),
  );
  const pings = task.reportedPings.map((row) => ({ row, sessionId: task.session ?? "", role: "ping" }) as const);
  const all = [...logged, ...pings].sort((a, b) => a.row.at - b.row.at);
  const unit = getInputTokenPrice(getPrice(task.measured?.model ?? "unknown", all.at(-1)?.row.at ?? 0));
  return {
    requests: all.map(({ row, sessionId, role }) => {
      const { at, model, tokens, context } = row;
      return {
        at: toIsoString(at),
        sessionId,
        role,
        model,
        tokens,
        context,
        cost: roundFloatError(computeInputEquivalentCost(row, getPrice(model, at), unit)),
      };
    }),
  };
}
