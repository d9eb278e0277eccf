import { DAY } from "../../../proto/duration.ts";
import type { JsonObject } from "../../base/json.ts";
import { asIdentifier, asPositiveNumber, isObject } from "../../base/json.ts";
import type { ThreadSummary } from "../../model/events.ts";

const MAX_WINDOWS = 16;

/** Each `token_count` line repeats the subscription's windows, as the latest response's headers gave them. */
export function recordRateLimits(summary: ThreadSummary, limits: JsonObject, at: number): void {
  const limitId = asIdentifier(limits.limit_id) ?? "codex";
  const name = limitId === "codex" ? null : (asIdentifier(limits.limit_name) ?? limitId);
  for (const window of [limits.primary, limits.secondary].filter(isObject)) {
    const { used_percent: usedPercent, resets_at: resetSeconds, resets_in_seconds: remainingSeconds } = window;
    const minutes = asPositiveNumber(window.window_minutes);
    if (typeof usedPercent !== "number" || !(usedPercent >= 0) || minutes === null) continue;
    // Old CLIs give a window as one minute short.
    const windowMinutes = minutes % 60 === 59 ? minutes + 1 : minutes;
    const resetsAt =
      typeof resetSeconds === "number"
        ? resetSeconds * 1000
        : typeof remainingSeconds === "number"
          ? at + remainingSeconds * 1000
          : null;
    const others =
      summary.limits?.filter((reading) => reading.name !== name || reading.windowMinutes !== windowMinutes) ?? [];
    summary.limits = [
      ...others.slice(-MAX_WINDOWS),
      {
        name,
        windowMinutes,
        usedPercent,
        resetsAt: resetsAt !== null && Math.abs(resetsAt - at) < 400 * DAY ? resetsAt : null,
        at,
      },
    ];
  }
}
