import { toIsoString, toIsoStringOrNull } from "../base/clock.ts";
import { roundFloatError } from "../base/statistics.ts";
import type { RequestRow } from "../model/rows.ts";
import type { TaskRecord } from "../model/task-record.ts";
import { computeInputEquivalentCost, computeUsd } from "../pricing/cost.ts";
import type { ReadContext } from "../store/context.ts";
import type { RequestOwner } from "../store/tables/owners.ts";
import type { Attribution } from "./fold/attribution.ts";

// The columns that an export and a team sync share. They may leave the machine, so none holds a directory.

export function createRequestFlattener({ store, getPrice }: ReadContext, attribution: Attribution) {
  const taskIds = new Map<number, string | null>();
  return (thread: number, request: RequestRow, owner: RequestOwner | undefined) => {
    const { at, branch, model } = request;
    const price = getPrice(model, at);
    return {
      at: toIsoString(at),
      branch,
      cost: roundFloatError(computeInputEquivalentCost(request, price)),
      usd: price && roundFloatError(computeUsd(request, price)),
      task: owner ? taskIds.getOrInsertComputed(owner.number, () => store.tasks.get(owner.number)?.id ?? null) : null,
      label: attribution.getLabel(thread, request, owner),
      pr: attribution.getPullRequest(thread, request),
    };
  };
}

/** What was not measured is null, never 0. */
export function flattenTask({
  id,
  agent,
  lane,
  label,
  state,
  outcome,
  route,
  routedAt,
  finishedAt,
  measured,
}: TaskRecord) {
  const { model = null, requests = null, cost = null, usd = null, lowerBound = null } = measured ?? {};
  return {
    ...{ id, agent, lane, label, state, outcome, route },
    ...{ routedAt: toIsoString(routedAt), finishedAt: toIsoStringOrNull(finishedAt) },
    ...{ model, requests, cost, usd, lowerBound },
  };
}
