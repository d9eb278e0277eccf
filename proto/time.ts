import { HOUR, MINUTE } from "./duration.ts";
import { ReckonError } from "./error.ts";

const UNITS = { m: "minutes", h: "hours", d: "days", w: "weeks", mo: "months" } as const;
const ISO_PATTERN = /^(\d{4}-\d\d-\d\d|\d{8})([T ]\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)?(Z|[+-]\d\d(:?\d\d)?)?)?$/;
const EXAMPLES = "such as 2026-09-21, 2026-09-21 11:44, 2026-09-21T09:44Z, 20260921, 7d, yesterday or monday";

/** Reads a time as people type it. With no zone it is local, and a date alone is the start of that day. */
export function parseTime(field: string, input: string, now: number): number {
  const text = input.trim().toUpperCase();
  if (text === "NOW") return now;
  const [, name = "", clock = ""] = /^((?:THIS |LAST )?[A-Z]+)( \d.*)?$/.exec(text) ?? [];
  const namedDate = name && findNamedDate(name, toLocalDateTime(now).toPlainDate());
  if (namedDate) return parseTime(field, namedDate.toString() + clock, now);
  // Many tools write months as M, and minutes as m.
  if (/^\+?\d+ ?M( ago)?$/.test(input.trim()))
    throw new ReckonError("invalid", `${field}: ambiguous, as M can be minutes or months; write 3m or 3mo`);
  for (const [letter, unit] of Object.entries(UNITS)) {
    const [, ahead, amount] = new RegExp(`^(\\+)?(\\d{1,4}) ?(${letter}|${unit}?)( ago)?$`, "i").exec(text) ?? [];
    if (amount) return addTimeUnits(now, ahead ? Number(amount) : -Number(amount), unit);
  }
  if (/^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}\b/.test(text)) {
    throw new ReckonError(
      "invalid",
      `${field}: ambiguous, as day and month can come in either order; write the year first, ${EXAMPLES}`,
    );
  }
  const isoText = text
    .replace(/^\d{4}-\d\d$/, "$&-01")
    .replace(
      /^(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?!\d)/,
      (_, year, month, day) => `${year}-${padToTwoDigits(month)}-${padToTwoDigits(day)}`,
    )
    .replace(/([T ])(\d):/, "$10$2:")
    .replace(/ ?UTC$/, "Z")
    // An unescaped + in a URL arrives as a space.
    .replace(/(:\d\d(?:\.\d+)?) \+?(\d\d:?\d\d)$/, "$1+$2")
    .replace(/ (-\d\d:?\d\d)$/, "$1");
  const time = ISO_PATTERN.test(isoText) ? parseIsoTime(isoText) : null;
  if (time !== null) return time;
  throw new ReckonError("invalid", `${field}: expected a real date or time, ${EXAMPLES}`);
}

const WEEKDAYS = ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"];

/** A weekday is its latest occurrence, today included unless it is the "last" one. A week or month is its first day. */
function findNamedDate(name: string, today: Temporal.PlainDate): Temporal.PlainDate | null {
  const [stepsBack, noun] = [Number(name.startsWith("LAST ")), name.replace(/^(THIS|LAST) /, "")];
  if (name === "TODAY" || name === "YESTERDAY") return today.subtract({ days: Number(name === "YESTERDAY") });
  if (noun === "WEEK" && noun !== name) return today.subtract({ days: today.dayOfWeek - 1 + 7 * stepsBack });
  if (noun === "MONTH" && noun !== name) return today.with({ day: 1 }).subtract({ months: stepsBack });
  const weekday = WEEKDAYS.findIndex((day) => noun.length >= 3 && day.startsWith(noun)) + 1;
  return weekday === 0 ? null : today.subtract({ days: (today.dayOfWeek - weekday + 7) % 7 || 7 * stepsBack });
}

// Date applies the local zone, because Temporal knows only named zones, and not a POSIX rule such as TZ=JST-9.
const toLocalDateTime = (time: number) =>
  Temporal.PlainDateTime.from(new Date(time - new Date(time).getTimezoneOffset() * MINUTE).toISOString().slice(0, -1));
const fromLocalDateTime = (dateTime: Temporal.PlainDateTime) =>
  Date.parse(dateTime.toString({ smallestUnit: "millisecond" }));

/** Minutes and hours are elapsed time. Longer units keep the local time of day. */
function addTimeUnits(time: number, amount: number, unit: (typeof UNITS)[keyof typeof UNITS]): number {
  if (unit === "minutes" || unit === "hours") return time + amount * (unit === "hours" ? HOUR : MINUTE);
  return fromLocalDateTime(toLocalDateTime(time).add({ [unit]: amount }));
}

/** null if no such date or time exists. Unlike Temporal, it accepts 24:00 and rejects a 60th second. */
function parseIsoTime(text: string): number | null {
  const [, date = "", hour = "00", minute = "00", second = "00", offset] =
    /^(\d{4}-?\d\d-?\d\d)(?:[T ](\d\d):?(\d\d)?:?([\d.,]+)?(.+)?)?$/.exec(text) ?? [];
  const isEndOfDay = /^24[0.,]+$/.test(hour + minute + second);
  if (second.startsWith("60")) return null;
  try {
    const time = Temporal.PlainDateTime.from(
      `${date}T${isEndOfDay ? "00" : hour}:${minute}:${second.slice(0, 12)}`,
    ).add({ days: Number(isEndOfDay) });
    return offset ? time.toZonedDateTime(offset === "Z" ? "UTC" : offset).epochMilliseconds : fromLocalDateTime(time);
  } catch {
    return null;
  }
}

/** The keyword for the latest regime change, which only the daemon can resolve. */
export const isRegimeKeyword = (input: string | undefined): boolean => input?.trim().toLowerCase() === "regime";

/** From `since`, up to but not including `until`, so that adjoining windows add up. */
export interface TimeWindow {
  since: number;
  until: number;
}

export function parseTimeWindow(
  query: { since?: string; until?: string },
  now: number,
  [from, to] = ["since", "until"],
): TimeWindow {
  const since = query.since === undefined ? -Infinity : parseTime(from, query.since, now);
  const until = query.until === undefined ? Infinity : parseTime(to, query.until, now);
  if (since > until) throw new ReckonError("invalid", `${to}: must not be before ${from}`);
  return { since, until };
}

const padToTwoDigits = (digits: string) => digits.padStart(2, "0");
