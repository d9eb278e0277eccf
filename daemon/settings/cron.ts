import { createRequire } from "node:module";

type WallTime = Temporal.PlainDateTime;

/** The minimum and maximum of each field: second, minute, hour, day of month, month, day of week. */
const FIELD_BOUNDS = [
  [0, 59],
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12],
  [0, 6],
] as const;
const MONTH_NAMES = "january february march april may june july august september october november december".split(" ");
const WEEKDAY_NAMES = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const MONTH_LENGTHS = [28, 29, 30, 31];
const MAX_YEARS_BETWEEN_LEAP_DAYS = 8;

/**
 * The milliseconds from `now` to a cron expression's next run. Throws if it has none. An empty `timeZone` is the local
 * one. A time that a clock change skips runs at the change; a time that it repeats runs at its first occurrence.
 */
export function getMsUntilNextRun(expression: string, timeZone: string, now = Date.now()): number {
  const current = toZonedTime(now, timeZone);
  const match = findNextCronTime(expression, getLatestWallTime(current));
  if (!match) throw new RangeError(`cron expression "${expression}" matches no future time`);
  const run = match.toZonedDateTime(current.timeZoneId, { disambiguation: "earlier" });
  const transition = run.toPlainDateTime().equals(match) ? null : run.getTimeZoneTransition("next");
  return (transition ?? run).epochMilliseconds - now;
}

/** Intl accepts zones that Temporal rejects, such as `TZ=JST-9` or an empty `TZ`. Those use their current offset. */
function toZonedTime(now: number, timeZone: string): Temporal.ZonedDateTime {
  const instant = Temporal.Instant.fromEpochMilliseconds(now);
  const format = new Intl.DateTimeFormat("en", { timeZone: timeZone || undefined, timeZoneName: "longOffset" });
  try {
    return instant.toZonedDateTimeISO(format.resolvedOptions().timeZone);
  } catch {
    return instant.toZonedDateTimeISO(/[+-]\d\d:\d\d/.exec(format.format(now))?.[0] ?? "UTC");
  }
}

/** The latest wall time reached so far. It is ahead of the clock during the second pass through a repeated hour. */
function getLatestWallTime(current: Temporal.ZonedDateTime): WallTime {
  const firstPass = current.toPlainDateTime().toZonedDateTime(current.timeZoneId, { disambiguation: "earlier" });
  const transition = firstPass.equals(current) ? null : firstPass.getTimeZoneTransition("next");
  return (transition?.subtract({ milliseconds: 1 }) ?? current).toPlainDateTime();
}

function findNextCronTime(expression: string, after: WallTime): WallTime | undefined {
  const fields = expression.trim().toLowerCase().split(/\s+/);
  if (fields.length === 1 && /^@[a-z]+$/.test(fields.join())) return findNextTimeWithCroner(fields.join(), after);
  if (fields.length === 5) fields.unshift("0");
  // Croner would parse an expression with a colon as a date.
  if (fields.length !== 6 || expression.includes(":"))
    throw new RangeError(`cron expression "${expression}": expected 5 or 6 fields`);
  const [second, minute, hour, days = "", month, weekdays = ""] = normalizeCronFields(fields);
  const findDayMatch = (day: string, weekday: string, start: WallTime) =>
    findNextTimeWithCroner([second, minute, hour, day, month, weekday].join(" "), start);
  // As in crontab(5), either day field may match, unless one of them starts with a wildcard.
  const requiresBothDays = [fields[3], fields[5]].some((field = "") => /^[*?]/.test(field));
  const requiredWeekdays = requiresBothDays ? weekdays : "*";
  const matches = days.split(",").map((day) => {
    const offset = /^l-(\d+)$/.exec(day)?.[1];
    return offset
      ? findMonthEndMatch(Number(offset), after, (candidates, start) =>
          findDayMatch(candidates, requiredWeekdays, start),
        )
      : findDayMatch(day, requiredWeekdays, after);
  });
  if (!requiresBothDays) matches.push(findDayMatch("*", weekdays, after));
  return matches.filter((match) => match !== undefined).sort(Temporal.PlainDateTime.compare)[0];
}

/** Croner's own DST rules depend on the form of the expression, so it matches wall times only, at a fixed offset. */
function findNextTimeWithCroner(pattern: string, after: WallTime): WallTime | undefined {
  const { Cron }: typeof import("croner") = createRequire(import.meta.url)("croner");
  const start = new Date(after.toZonedDateTime("UTC").epochMilliseconds);
  const match = new Cron(pattern, { utcOffset: 0, domAndDow: true }).nextRun(start);
  return match?.toTemporalInstant().toZonedDateTimeISO("UTC").toPlainDateTime();
}

/** Matches `L-n`, the day `offset` days before the last of the month, which Croner does not support. */
function findMonthEndMatch(
  offset: number,
  after: WallTime,
  findDayMatch: (days: string, start: WallTime) => WallTime | undefined,
): WallTime | undefined {
  const days = MONTH_LENGTHS.map((length) => length - offset).filter((day) => day >= 1);
  if (days.length === 0) throw new RangeError(`L-${offset}: expected an offset of at most 30`);
  let match = findDayMatch(days.join(), after);
  while (match && match.daysInMonth - match.day !== offset) {
    if (match.year > after.year + MAX_YEARS_BETWEEN_LEAP_DAYS) return undefined;
    match = findDayMatch(days.join(), match.withPlainTime("23:59:59"));
  }
  return match;
}

/** Rewrites syntax that is valid in settings but not in Croner: full names, wrapping ranges and oversized steps. */
function normalizeCronFields(fields: string[]): string[] {
  return FIELD_BOUNDS.map(([min, max], index) => {
    const names = index === 4 ? MONTH_NAMES : index === 5 ? WEEKDAY_NAMES : [];
    const numeric = names.reduce(
      (field, name, nameIndex) =>
        field.replace(new RegExp(`\\b(${name}|${name.slice(0, 3)})(?=l?\\b)`, "g"), String(min + nameIndex)),
      fields[index] ?? "",
    );
    return numeric
      .split(",")
      .map((item) => expandRange(item.replace(/^\*(?=\/)/, `${min}-${max}`), min, max))
      .join();
  });
}

/** Expands `first-last[/step]` to a list. Anything else, or a value out of bounds, is left for Croner to validate. */
function expandRange(item: string, min: number, max: number): string {
  const range = /^(\d+)-(\d+)(?:\/(\d+))?$/.exec(item);
  if (!range) return item;
  const [first, last, step] = [Number(range[1]), Number(range[2]), Number(range[3] ?? 1)];
  // Day of week 7 is Sunday.
  const inputMax = max === 6 ? 7 : max;
  if (step === 0 || [first, last].some((value) => value < min || value > inputMax)) return item;
  const size = max - min + 1;
  const span = first <= last ? last - first : last - first + size;
  const length = Math.floor(span / step) + 1;
  return Array.from({ length }, (_, index) => min + ((first - min + index * step) % size)).join();
}
