import { DAY, MINUTE } from "../../proto/duration.ts";
import { ReckonError } from "../../proto/error.ts";
import type { Grouping } from "../../proto/usage.ts";
import { toIsoString } from "../base/clock.ts";
import type { RequestRow } from "../model/rows.ts";
import type { RequestOwner } from "../store/tables/owners.ts";
import type { Attribution, RequestKeys } from "./fold/attribution.ts";

export type GroupKeyFunction = (
  request: RequestKeys & Pick<RequestRow, "model">,
  thread: number,
  owner?: RequestOwner,
) => string | null;

export const isTimeGrouping = (by: string | undefined): boolean => by === "day" || by === "week" || by === "month";

export function parseGroupings<Key extends string>(by: string | undefined, choices: readonly Key[]): Key[] {
  const groupings = by?.split(",").map((name) => choices.find((grouping) => grouping === name.trim())) ?? [];
  const known = groupings.filter((grouping) => grouping !== undefined);
  if (known.length < groupings.length || known.length > 2 || new Set(known).size < known.length)
    throw new ReckonError("invalid", `by: expected one of ${choices.join(", ")}, or two with a comma`);
  return known;
}

export function createGroupKeyFunction(
  attribution: Attribution,
  by: Grouping,
  timeZone: string | undefined,
): GroupKeyFunction {
  switch (by) {
    case "model":
    case "branch":
      return (request) => request[by];
    case "lane":
      return (_request, _thread, owner) => owner?.lane ?? null;
    case "label":
      return (request, thread, owner) => attribution.getLabel(thread, request, owner);
    case "pr":
      return (request, thread) => attribution.getPullRequest(thread, request);
    case "project":
      return ({ at }, thread) => attribution.getProject(thread, at)?.path ?? null;
    case "session":
    case "agent":
      return (_request, thread) => attribution.getSession(thread)?.[by === "session" ? "id" : "agent"] ?? null;
    default: {
      const getDayNumber = createDayNumberFunction(timeZone);
      // Day 0 was a Thursday, and a week is named after its Monday.
      const formatPeriod = memoize((day) =>
        toIsoString((by === "week" ? day - ((day + 3) % 7) : day) * DAY).slice(0, by === "month" ? 7 : 10),
      );
      return ({ at }) => formatPeriod(getDayNumber(at));
    }
  }
}

/** Numbers the local days of a zone. Every zone's midnight falls on a quarter of an hour. */
function createDayNumberFunction(timeZone: string | undefined): (at: number) => number {
  const dates = timeZone === undefined ? null : createForeignZoneDateFormat(timeZone);
  const getDayNumber = memoize((quarter) => {
    const at = quarter * 15 * MINUTE;
    return Math.floor((dates ? Date.parse(dates.format(at)) : at - new Date(at).getTimezoneOffset() * MINUTE) / DAY);
  });
  return (at) => getDayNumber(Math.floor(at / (15 * MINUTE)));
}

/** null for this process's own zone, which is much quicker to ask. */
function createForeignZoneDateFormat(timeZone: string): Intl.DateTimeFormat | null {
  try {
    return timeZone === Intl.DateTimeFormat().resolvedOptions().timeZone
      ? null
      : new Intl.DateTimeFormat("sv", { timeZone });
  } catch {
    throw new ReckonError("invalid", "timeZone: expected a zone such as Europe/Madrid");
  }
}

function memoize<Result>(compute: (input: number) => Result): (input: number) => Result {
  const results = new Map<number, Result>();
  return (input) => results.getOrInsertComputed(input, compute);
}
