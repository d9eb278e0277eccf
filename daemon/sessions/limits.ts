import { MINUTE } from "../../proto/duration.ts";
import type { LimitReport, SubscriptionLimit } from "../../proto/limits.ts";
import { parseTime } from "../../proto/time.ts";
import { toIsoString, toIsoStringOrNull } from "../base/clock.ts";
import type { LimitReading } from "../model/events.ts";
import type { ReadContext } from "../store/context.ts";
import type { StoredLimit } from "../store/tables/limits.ts";

/** The share of a window that must have elapsed before its usage rate is extrapolated. */
const MIN_ELAPSED_SHARE = 0.02;
/** An unchanged reading is stored again this often, so that its age stays true. */
const REFRESH_MS = MINUTE;

/** The latest reading of each window, for the agent directories that this process reads. */
export function listSubscriptionLimits({ store, sources, now }: ReadContext): SubscriptionLimit[] {
  const directories = sources.listSourceDirectories();
  return store.limits
    .list()
    .filter(({ sourceDirectory }) => directories.includes(sourceDirectory))
    .sort(
      (a, b) =>
        a.agent.localeCompare(b.agent) ||
        (a.name ?? "").localeCompare(b.name ?? "") ||
        a.windowMinutes - b.windowMinutes,
    )
    .map((limit) => {
      const { agent, name, windowMinutes, usedPercent, resetsAt, at } = limit;
      const expired = now >= (resetsAt ?? at + windowMinutes * MINUTE);
      return {
        agent,
        name,
        windowMinutes,
        usedPercent,
        resetsAt: toIsoStringOrNull(resetsAt),
        readAt: toIsoString(at),
        expired,
        runsOutAt: toIsoStringOrNull(expired ? null : predictExhaustionTime(limit, now)),
      };
    });
}

/** The rate is averaged up to `now`, not `at`, because any later usage would have produced a newer reading. */
function predictExhaustionTime({ windowMinutes, usedPercent, resetsAt, at }: LimitReading, now: number): number | null {
  if (usedPercent >= 100) return at;
  if (resetsAt === null) return null;
  const startedAt = resetsAt - windowMinutes * MINUTE;
  const runsOutAt = startedAt + ((now - startedAt) * 100) / usedPercent;
  return now - startedAt >= MIN_ELAPSED_SHARE * windowMinutes * MINUTE && runsOutAt < resetsAt
    ? Math.round(runsOutAt)
    : null;
}

/** Stores readings that the agent gave to a caller, such as its status line. */
export function recordLimitReport(
  { store, now }: ReadContext,
  sourceDirectory: string,
  { agent, readings }: LimitReport,
): void {
  const limits = readings.map(
    ({ resetsAt, ...reading }): StoredLimit => ({
      ...reading,
      agent,
      sourceDirectory,
      name: null,
      at: now,
      resetsAt: resetsAt === undefined ? null : parseTime("resetsAt", resetsAt, now),
    }),
  );
  const newReadings = limits.filter((limit) => {
    const previous = store.limits.findPrevious(limit);
    if (!previous || previous.resetsAt === null || limit.resetsAt === null) return true;
    // An idle session keeps repeating its last reading, which a busier session may have passed.
    if (Math.abs(limit.resetsAt - previous.resetsAt) > MINUTE) return limit.resetsAt > previous.resetsAt;
    return (
      limit.usedPercent > previous.usedPercent ||
      (limit.usedPercent === previous.usedPercent && now - previous.at >= REFRESH_MS)
    );
  });
  if (newReadings.length > 0)
    store.transaction((writable) => {
      for (const limit of newReadings) writable.limits.put(limit);
    });
}
