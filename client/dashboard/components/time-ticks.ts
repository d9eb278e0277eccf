import { DAY, HOUR, MINUTE } from "../../../proto/duration.ts";
import { formatLocalTime } from "../../../proto/format.ts";

const TICK_SPACING_PX = 80;
const STEPS_WITHIN_DAY = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];
/** A longer step is rounded up to whole months. */
const MAX_DAILY_STEP_MS = 20 * DAY;
const dateFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

/** Ticks on the local calendar, so that a daylight saving transition moves none to another day. */
export function computeTimeTicks(min: number, max: number, widthPx: number, isWholeDays: boolean): number[] {
  const minStep = (max - min) / Math.max(2, widthPx / TICK_SPACING_PX);
  const step =
    STEPS_WITHIN_DAY.find((candidate) => !isWholeDays && candidate >= minStep) ?? Math.ceil(minStep / DAY) * DAY;
  const start = new Date(min);
  const [year, month] = [start.getFullYear(), start.getMonth()];
  const computeTickTime = (index: number) =>
    step > MAX_DAILY_STEP_MS
      ? new Date(year, month + 1 + index * Math.ceil(step / (30 * DAY))).getTime()
      : new Date(year, month, start.getDate(), 0, (index * step) / MINUTE).getTime();
  const ticks: number[] = [];
  for (let index = 0; computeTickTime(index) <= max; index++) ticks.push(computeTickTime(index));
  return ticks.filter((at) => at >= min);
}

/** A tick shows its date at midnight and if it is the first, and otherwise its time. A past or new year goes below it. */
export function formatTimeTicks(ticks: number[]): string[] {
  const years = ticks.map((at) => new Date(at).getFullYear());
  const hasOtherYear = years.some((year) => year !== new Date().getFullYear());
  return ticks.map((at, index) => {
    const date = dateFormat.format(at);
    const time = formatLocalTime(new Date(at).toISOString()).slice(11);
    const label = time === "00:00" ? date : index === 0 ? `${date} ${time}` : time;
    return hasOtherYear && years[index] !== years[index - 1] ? `${label}\n${years[index]}` : label;
  });
}
