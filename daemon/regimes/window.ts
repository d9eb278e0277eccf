import { DAY } from "../../proto/duration.ts";
import type { RegimeNotice } from "../../proto/regime.ts";
import type { TimeWindow } from "../../proto/time.ts";
import { isRegimeKeyword, parseTimeWindow } from "../../proto/time.ts";
import { toIsoString, toIsoStringOrNull } from "../base/clock.ts";
import type { RegimeChangeRecord } from "../model/regime.ts";
import type { ReadContext } from "../store/context.ts";
import { listRegimeChanges, toRegimeChange } from "./changes.ts";

const MIN_REGIME_AGE_MS = 3 * DAY;

/** A window in which either end may be `regime`: the latest change. */
export function resolveTimeWindow(
  regimeChanges: () => RegimeChangeRecord[],
  query: { since?: string; until?: string },
  now: number,
  fields?: [string, string],
): TimeWindow {
  const resolveRegimeKeyword = (input: string | undefined) =>
    isRegimeKeyword(input) ? toIsoString(regimeChanges().findLast(({ at }) => at <= now)?.at ?? 0) : input;
  return parseTimeWindow(
    { since: resolveRegimeKeyword(query.since), until: resolveRegimeKeyword(query.until) },
    now,
    fields,
  );
}

/** `resolveTimeWindow` for a query about every agent and project. */
export const resolveUnscopedTimeWindow = (
  { store, now }: ReadContext,
  query: { since?: string; until?: string },
): TimeWindow => resolveTimeWindow(() => listRegimeChanges(store, () => true), query, now);

export function summarizeRegimeChanges(
  regimeChanges: RegimeChangeRecord[],
  { since, until }: TimeWindow,
  now: number,
): RegimeNotice {
  const crossed = regimeChanges.filter(({ at }) => at > since && at < until);
  const began = regimeChanges.findLast(({ at }) => at < until)?.at ?? null;
  return {
    crossed: crossed.length,
    latest: crossed.slice(-3).reverse().map(toRegimeChange),
    since: toIsoStringOrNull(began),
    young: began !== null && now - began < MIN_REGIME_AGE_MS,
  };
}
