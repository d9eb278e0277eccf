import { openLocalBackend } from "../../daemon/index.ts";
import { DAY, HOUR, MINUTE } from "../../proto/duration.ts";
import type { Env } from "../../proto/home.ts";
import { Api } from "../sdk/api.ts";
import { writeInteractiveSessions } from "./interactive-sessions.ts";
import type { SimulatedOrchestrator } from "./orchestrator.ts";
import type { SimulatedEnvironment } from "./simulated-session.ts";

/** Task size by week, chosen so that one trial is kept and one is rolled back. */
const WEEKLY_TASK_SIZES = [1, 0.7, 1.6, 1];
const TASKS_A_DAY = 4;

/** Runs the past four weeks through the real backend on a simulated clock, with a review between weeks. */
export async function generateDemoHistory(
  env: Env,
  environment: SimulatedEnvironment,
  orchestrator: SimulatedOrchestrator,
): Promise<void> {
  let now = Date.now() - 28 * DAY;
  const startAt = now;
  environment.now = () => Math.round(now);
  await using backend = await openLocalBackend({ env, now: environment.now, synthetic: true });
  const api = new Api(backend.call);
  const wait = async (ms: number) => {
    now += 5 * ms;
  };
  try {
    // Too low, so that tuning has something to find.
    await api.patchSettings({ appendLimit: 32_000 });
    for (const [week, size] of WEEKLY_TASK_SIZES.entries()) {
      now = startAt + week * 7 * DAY;
      if (week > 0) await api.tune();
      if (week === 2)
        await api.mark({ text: "began a large refactoring (synthetic)", at: new Date(now - DAY).toISOString() });
      if (week === 3) environment.version = "2.1.360";
      for (let day = 0; day < (week === 3 ? 7 : 6); day++) {
        now = startAt + (week * 7 + day) * DAY + 6 * HOUR;
        for (let task = 0; task < TASKS_A_DAY; task++) {
          await orchestrator.runTask({ api, environment, wait }, size);
          now += MINUTE;
        }
      }
    }
    await api.patchSettings({ dailyBudgetUsd: 25, weeklyBudgetUsd: 100 });
    // Written last, so that no route or review of the tasks above depends on them.
    writeInteractiveSessions(environment, startAt);
  } finally {
    environment.now = Date.now;
  }
}
