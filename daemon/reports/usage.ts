import { GROUPINGS } from "../../proto/constants.ts";
import { getPricedUsd } from "../../proto/format.ts";
import type { UsageQuery, UsageReport } from "../../proto/usage.ts";
import { toIsoStringOrNull } from "../base/clock.ts";
import type { BillableRequest } from "../model/request.ts";
import { getRatesForPrompt, UsageAccumulator } from "../pricing/cost.ts";
import { SpendAccumulator } from "../pricing/spend.ts";
import type { ReadContext } from "../store/context.ts";
import { PAGE_ROWS } from "../store/paged-table.ts";
import type { RequestOwner } from "../store/tables/owners.ts";
import type { RequestSum } from "../store/tables/sums.ts";
import type { Attribution } from "./fold/attribution.ts";
import { listMissingUsage } from "./fold/missing-usage.ts";
import { Selection } from "./fold/selection.ts";
import { createGroupKeyFunction, isTimeGrouping, parseGroupings } from "./group-keys.ts";
import { computeUnattributedUsage } from "./unattributed.ts";

type Counted = BillableRequest & Pick<RequestSum, "at" | "branch" | "sources">;
type Group = NonNullable<UsageReport["groups"]>[number];

/** Counts every selected request once. A page's stored sums replace its rows wherever the result is the same. */
export function buildUsageReport(context: ReadContext, query: UsageQuery, importing = false): UsageReport {
  const { store, getPrice } = context;
  const selection = new Selection(context, query);
  const {
    attribution,
    window: { since, until },
  } = selection;
  const groupings = parseGroupings(query.by, GROUPINGS);
  const [getFirstKey, getSecondKey] = groupings.map((by) => createGroupKeyFunction(attribution, by, query.timeZone));
  const isByTime = isTimeGrouping(groupings[0]);
  const needsOwners = selection.isByTask || groupings.includes("lane") || groupings.includes("label");
  const needsAttribution =
    (query.project ?? query.pr ?? query.label) !== undefined ||
    groupings.some((by) => by === "project" || by === "pr" || by === "label");
  const total = new SpendAccumulator();
  const groups = new Map<string | null, Map<string | null, UsageAccumulator>>();

  function addRequests(counted: Counted, requests: number, thread: number, owner?: RequestOwner): void {
    if (!selection.hasRequest(thread, counted, owner)) return;
    const price = getPrice(counted.model, counted.at);
    total.add(counted, price, null, requests);
    if (!getFirstKey) return;
    groups
      .getOrInsertComputed(getFirstKey(counted, thread, owner), () => new Map())
      .getOrInsertComputed(getSecondKey?.(counted, thread, owner) ?? null, () =>
        isByTime ? new SpendAccumulator() : new UsageAccumulator(),
      )
      .add(counted, price, null, requests);
  }

  const timeKeyFunctions = [getFirstKey, getSecondKey].filter((_, index) => isTimeGrouping(groupings[index]));
  function canSumReplaceRows(sum: RequestSum, thread: number): boolean {
    const { model, branch, at, lastAt } = sum;
    const price = getPrice(model, at);
    const isOneTier = !price || getRatesForPrompt(price, sum.minPrompt) === getRatesForPrompt(price, sum.context);
    const isOnePrice = !price?.variesByHour && price === getPrice(model, lastAt) && isOneTier;
    const isOnePeriod = timeKeyFunctions.every(
      (getKey) => getKey?.(sum, thread) === getKey?.({ model, branch, at: lastAt }, thread),
    );
    return (
      isOnePrice &&
      isOnePeriod &&
      at >= since &&
      lastAt < until &&
      (!needsAttribution || attribution.isAttributionConstantBetween(thread, at, lastAt))
    );
  }

  for (const { key, sums } of store.sums.listPages()) {
    const [thread, page] = key;
    if (sums.every(({ at, lastAt }) => lastAt < since || at >= until) || !selection.hasThread(thread)) continue;
    const owners = needsOwners ? selection.getOwners(thread) : undefined;
    if (!owners && sums.every((sum) => canSumReplaceRows(sum, thread)))
      for (const sum of sums) addRequests(sum, sum.requests, thread);
    else
      for (const [index, row] of store.history.requests.getPage(key).entries())
        if (!row.isCopy) addRequests(row, 1, thread, owners?.[page * PAGE_ROWS + index]);
  }

  for (const { at, thread } of listMissingUsage(context, selection)) {
    total.markLowerBound();
    const isGroupKnown =
      at !== null && thread !== null && (isByTime || ["session", "project", "agent"].includes(groupings[0] ?? ""));
    const affected = isGroupKnown
      ? [groups.get(getFirstKey?.({ at, model: "", branch: null }, thread) ?? null)]
      : [...groups.values()];
    for (const group of affected.flatMap((subgroups) => [...(subgroups?.values() ?? [])])) group.markLowerBound();
  }

  const report = {
    ...total.toSpend(),
    ...selection.buildReportHeader(importing),
    unattributed: computeUnattributedUsage(context, selection),
  };
  if (!getFirstKey) return report;
  const rows = [...groups].flatMap(([key, subgroups]) =>
    Array.from(
      subgroups,
      ([secondKey, accumulator]): Group => ({
        key,
        ...(getSecondKey && { secondKey }),
        ...accumulator.toUsage(),
        ...(accumulator instanceof SpendAccumulator && { costByKind: accumulator.toSpend().costByKind }),
        ...(groupings[0] === "session" && key !== null && getSessionGroupFields(context, attribution, key)),
      }),
    ),
  );
  return { ...report, groups: rows.sort((a, b) => compareGroups(a, b, isByTime)) };
}

function getSessionGroupFields(
  { store }: ReadContext,
  attribution: Attribution,
  sessionId: string,
): Pick<Group, "project" | "lastActiveAt"> {
  const { cwd = null, lastAt = null } = store.threads.find(sessionId) ?? {};
  return { project: cwd === null ? null : attribution.projects.get(cwd).path, lastActiveAt: toIsoStringOrNull(lastAt) };
}

/** By time if that is the first key, and otherwise the highest in dollars first. */
function compareGroups(a: Group, b: Group, isByTime: boolean): number {
  const keyOrder = a.key === b.key ? 0 : String(a.key) < String(b.key) ? -1 : 1;
  return (
    (isByTime ? keyOrder : 0) ||
    getPricedUsd(b) - getPricedUsd(a) ||
    b.cost - a.cost ||
    keyOrder ||
    (String(a.secondKey) < String(b.secondKey) ? -1 : 1)
  );
}
