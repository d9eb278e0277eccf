import { DAY } from "../../proto/duration.ts";
import { ReckonError } from "../../proto/error.ts";
import { formatCount, formatPercent } from "../../proto/format.ts";
import type { CompareQuery, Comparison } from "../../proto/reports.ts";
import type { Filter, Spend } from "../../proto/usage.ts";
import { toIsoString } from "../base/clock.ts";
import { median, roundFloatError, sum, sumBy } from "../base/statistics.ts";
import { resolveTimeWindow } from "../regimes/window.ts";
import type { ReadContext } from "../store/context.ts";
import { Selection } from "./fold/selection.ts";
import { foldSelectedThreads } from "./fold/trace.ts";
import { createSessionLengthsFold } from "./session-lengths.ts";

type Side = Comparison["base"];

const MAX_MIX_SHIFT = 0.2;
const MIN_REQUESTS = 50;

/** Two windows side by side. By default the last seven days, and the seven before. */
export function compareTimeWindows(context: ReadContext, query: CompareQuery, importing: boolean): Comparison {
  const { baseSince, baseUntil, mark, ...givenFilter } = query;
  const filter = mark === undefined ? givenFilter : buildFilterSinceMark(context, mark, givenFilter);
  const { now } = context;
  const getWeekBefore = () => toIsoString(Math.min(now, new Selection(context, filter).window.until) - 7 * DAY);
  const selection = new Selection(context, { ...filter, since: filter.since ?? getWeekBefore() });
  const { since, until } = selection.window;
  if (since === 0)
    throw new ReckonError("invalid", "since: no change of regime is on record, so nothing came before it");
  const requestedBase = resolveTimeWindow(() => selection.regimeChanges, { since: baseSince, until: baseUntil }, now, [
    "baseSince",
    "baseUntil",
  ]);
  const end = baseUntil === undefined ? since : requestedBase.until;
  const start = baseSince === undefined ? end - Math.max(0, Math.min(until, now) - since) : requestedBase.since;
  if (start > end) throw new ReckonError("invalid", "baseSince: must not be after since, unless baseUntil is given");

  const base = summarizeWindow(
    context,
    new Selection(context, { ...filter, since: toIsoString(start), until: toIsoString(end) }),
    importing,
  );
  const window = summarizeWindow(context, selection, importing);
  const smallWindow = [window, base].find(({ total }) => total.requests < MIN_REQUESTS);
  if (smallWindow) {
    const size =
      smallWindow.total.requests === 0
        ? "no requests"
        : `only ${formatCount(smallWindow.total.requests, "request")} in ${formatCount(smallWindow.sessions, "session")}`;
    const warning = `the ${smallWindow === window ? "window" : "base window"} has ${size}, and a comparison needs ${MIN_REQUESTS} requests`;
    return { base, window, mixShift: null, comparable: false, warning, modelled: { likeForLike: null } };
  }

  // A request in a long session costs several times one in a short session, so the mix alone can move every figure.
  const pairs = base.lengths.map((before, index) => ({ before, after: window.lengths[index] ?? before }));
  const moved = pairs.map(({ before, after }) =>
    Math.abs(after.requests / window.total.requests - before.requests / base.total.requests),
  );
  const mixShift = roundFloatError(sum(moved) / 2);
  const comparable = mixShift <= MAX_MIX_SHIFT;
  const shared = pairs.filter(({ before, after }) => before.requests > 0 && after.requests > 0);
  const baseCost = sumBy(shared, ({ before }) => before.cost);
  const adjustedCost = sumBy(shared, ({ before, after }) => before.requests * (after.costPerRequest ?? 0));
  return {
    ...{ base, window, mixShift, comparable },
    warning: comparable
      ? null
      : `the totals are not comparable: ${formatPercent(mixShift)} of requests moved to sessions of another length`,
    modelled: { likeForLike: baseCost > 0 ? roundFloatError(adjustedCost / baseCost - 1) : null },
  };
}

/** The window from the latest mark with this text, or with the only text that contains it, in that mark's scope. */
function buildFilterSinceMark({ store }: ReadContext, name: string, filter: Filter): Filter {
  if (filter.since !== undefined) throw new ReckonError("invalid", "since: a mark sets it already");
  const marks = store.regimes
    .list()
    .map(({ regimeChange }) => regimeChange)
    .filter(({ kind }) => kind === "mark")
    .sort((a, b) => b.at - a.at);
  const partial = marks.filter(({ what }) => what.toLowerCase().includes(name.toLowerCase()));
  const listQuotedTexts = (found: typeof marks) => [...new Set(found.map(({ what }) => `"${what}"`))];
  const mark =
    marks.find(({ what }) => what === name) ?? (listQuotedTexts(partial).length === 1 ? partial[0] : undefined);
  if (mark)
    return {
      ...filter,
      since: toIsoString(mark.at),
      agent: filter.agent ?? mark.agent ?? undefined,
      project: filter.project ?? mark.project ?? undefined,
    };
  if (partial.length > 0)
    throw new ReckonError("invalid", `mark: several match: ${listQuotedTexts(partial).join(", ")}`);
  throw new ReckonError(
    "not_found",
    marks.length > 0
      ? `mark: none has that text; there are ${listQuotedTexts(marks).join(", ")}`
      : 'mark: there is none; "reckon mark" records one',
  );
}

function summarizeWindow(context: ReadContext, selection: Selection, importing: boolean): Side {
  const fold = createSessionLengthsFold();
  const total = foldSelectedThreads(context, selection, fold);
  const { sessions, lengths: mix } = fold.finish(total);
  const getSessionMedian = (field: "cost" | "requests") =>
    roundFloatError(median(sessions.map((session) => session[field])));
  return {
    ...selection.buildReportHeader(importing),
    total,
    sessions: sessions.length,
    perRequest: divideSpendByCount(total, total.requests),
    perSession: divideSpendByCount(total, sessions.length),
    medianSession:
      sessions.length > 0 ? { cost: getSessionMedian("cost"), requests: getSessionMedian("requests") } : null,
    lengths: mix,
  };
}

function divideSpendByCount({ cost, usd, tokens }: Spend, count: number): Side["perRequest"] {
  if (count === 0) return null;
  const toAverage = (amount: number) => roundFloatError(amount / count);
  return {
    cost: toAverage(cost),
    usd: usd === null ? null : toAverage(usd),
    cacheRead: toAverage(tokens.cacheRead),
    output: toAverage(tokens.output),
  };
}
