import { expect, test } from "vitest";
import { listPastTurns } from "../../../daemon/sessions/past-turns.ts";
import { getTuningBounds } from "../../../daemon/tuning/adjustments.ts";
import { defaultSettings } from "../../../proto/settings.ts";
import { createTestApplication } from "../../support/application.ts";
import { createTypicalTasks } from "../../support/orchestrator.ts";
import { createResampledTasks, measureCostUnder, simulateWeeks } from "../../support/year.ts";

// HISTORY names a folder that holds claude/ and codex/. Without it, the tasks are generated.
const { HISTORY, SEED = "1" } = process.env;

async function createTaskSource() {
  if (!HISTORY) return createTypicalTasks;
  const app = createTestApplication({ CLAUDE_CONFIG_DIR: `${HISTORY}/claude`, CODEX_HOME: `${HISTORY}/codex` });
  await app.restart({ serving: false });
  await app.application.tailer.importAll();
  const sessions = ["claude", "codex"].flatMap((agent) => [...app.store.threads.listRecentSessions(agent)]);
  const turns = sessions.flatMap((session) => listPastTurns(app.store, session, app.application.prices.getPrice));
  return createResampledTasks(turns.sort((a, b) => a.at - b.at).map(({ observation }) => observation));
}

test.each([
  ["too low", { appendLimit: 30_000 }, 0.99],
  ["too high, by the ratio", { appendLimit: 250_000, policy: "ratio" }, 0.99],
  ["the default", {}, 1.01],
  ["good", { handoffLimit: 120_000 }, 1.01],
])("52 weeks from a start that is %s", { timeout: 900_000 }, async (name, settings, atMost) => {
  const tasksFrom = await createTaskSource();
  const { end, changes, claims } = await simulateWeeks({
    settings,
    tasksFrom,
    seed: Number(SEED),
    weeks: 52,
    tasksAWeek: 30,
  });
  const ratio =
    (await measureCostUnder({ ...settings, ...end }, tasksFrom, 600)) /
    (await measureCostUnder(settings, tasksFrom, 600));
  const moves = changes.map(({ setting, after, state }) => `${setting} ${after} ${state}`);
  console.log(name, { end, cost: `${(100 * (ratio - 1)).toFixed(1)}%`, claims: claims.length, moves });

  for (const { setting, before, after } of changes) {
    const { min, max } = getTuningBounds(setting, { ...defaultSettings, appendLimit: 0, handoffLimit: Infinity });
    expect(
      after >= min && after <= max && Math.abs(after / before - 1) >= 0.05 && Math.abs(after / before - 1) <= 0.25,
    ).toBe(true);
  }
  expect(ratio).toBeLessThanOrEqual(atMost);
});
