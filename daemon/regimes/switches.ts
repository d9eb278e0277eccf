import { DAY } from "../../proto/duration.ts";

/** One session's use of a model, or of a CLI version. */
export interface UsagePeriod {
  value: string;
  from: number;
  to: number;
}

/** A value that has been unused for this long counts as new when it returns. */
const MAX_IDLE_MS = 3 * DAY;

/**
 * The times at which a project switched from one value to another. Only the start of a period can be a switch. A period
 * inside one of the current value is not, nor is a return to a value that is being used in parallel.
 */
export function detectValueSwitches(periods: UsagePeriod[]): { at: number; from: string; to: string }[] {
  const ordered = periods.toSorted((a, b) => a.from - b.from || (a.value < b.value ? -1 : 1));
  const starts = new Map<string, number[]>();
  for (const { value, from } of ordered.toReversed()) starts.getOrInsertComputed(value, () => []).push(from);

  const switches: ReturnType<typeof detectValueSwitches> = [];
  const usedUntil = new Map<string, number>();
  const parallelValues = new Set<string>();
  let current = ordered[0]?.value ?? "";
  for (const { value, from: at, to } of ordered) {
    starts.get(value)?.pop();
    if (value !== current) {
      const getIdleMs = (candidate: string) => at - (usedUntil.get(candidate) ?? -Infinity);
      const isCurrentInUse = getIdleMs(current) < 0 || (starts.get(current)?.at(-1) ?? Infinity) - at < MAX_IDLE_MS;
      // A period that ends before the current value's is neither a switch nor parallel use.
      const isOutlasted = to <= (usedUntil.get(current) ?? 0);
      const isReturn =
        getIdleMs(value) < MAX_IDLE_MS &&
        (isCurrentInUse || (parallelValues.has(value) && getIdleMs(current) < MAX_IDLE_MS));
      if (isReturn && !isOutlasted) parallelValues.add(value);
      if (!isReturn && !isOutlasted) {
        switches.push({ at, from: current, to: value });
        current = value;
        parallelValues.clear();
      }
    }
    usedUntil.set(value, Math.max(to, usedUntil.get(value) ?? 0));
  }
  return switches;
}
