import { formatLocalTime } from "../../../proto/format.ts";

export const { timeZone } = Intl.DateTimeFormat().resolvedOptions();

export const isDateString = (text: string | undefined): text is string => /^\d{4}-\d\d-\d\d$/.test(text ?? "");

/** The local date of a time, as `2026-09-21`. */
export const toLocalDate = (at: number | string): string => formatLocalTime(new Date(at).toISOString()).slice(0, 10);

export const getDayStart = (date: string): Date => new Date(`${date}T00:00`);

export function addDays(date: string, days: number): string {
  const start = getDayStart(date);
  return toLocalDate(start.setDate(start.getDate() + days));
}

/** A date begins in the browser's zone, which may not be the daemon's. Any other `time` is passed on for the daemon to parse. */
export const toApiTime = (time: string | undefined): string | undefined =>
  isDateString(time) && !Number.isNaN(getDayStart(time).getTime()) ? getDayStart(time).toISOString() : time;
