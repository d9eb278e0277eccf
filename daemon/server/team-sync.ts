import { MINUTE } from "../../proto/duration.ts";
import type { Application } from "../app/application.ts";
import type { Log } from "../base/log.ts";

const CHECK_INTERVAL_MS = 2000;
const ACTIVE_INTERVAL_MS = 15_000;
/** Labels, prices and other processes change rows without an event. */
const IDLE_INTERVAL_MS = 10 * MINUTE;

/** Syncs soon after new work or a failure, and now and then otherwise. It does nothing if no team is configured. */
export function startTeamSync({ team, tailer, events }: Application, log: Log): Disposable {
  if (!team.isConfigured) return { [Symbol.dispose]() {} };
  let [isDirty, endedAt, lastError] = [true, -Infinity, ""];
  for (const event of ["batchCommitted", "taskEnded", "settingsChanged"] as const)
    events.on(event, () => {
      isDirty = true;
    });

  async function syncIfDue(): Promise<void> {
    if (tailer.isBehind || performance.now() - endedAt < (isDirty ? ACTIVE_INTERVAL_MS : IDLE_INTERVAL_MS)) return;
    [isDirty, endedAt] = [false, Infinity];
    try {
      await team.sync();
      lastError = "";
    } catch (error) {
      if (String(error) !== lastError)
        log.warn({ cause: String(error) }, "the team sync failed, and will be tried again");
      [isDirty, lastError] = [true, String(error)];
    }
    endedAt = performance.now();
  }
  return setInterval(syncIfDue, CHECK_INTERVAL_MS);
}
