import { existsSync, readFileSync } from "node:fs";
import { createLowLimitApplication } from "./orchestrator.ts";

export const WEEK = 7 * 24 * 60;

export const readSettings = (app) => JSON.parse(readFileSync(app.application.home.settings, "utf8"));

export const readTuneLog = (app) =>
  existsSync(app.application.home.tuneLog)
    ? readFileSync(app.application.home.tuneLog, "utf8").trimEnd().split("\n")
    : [];

export const formatToday = (app) => new Date(app.clock.now()).toISOString().slice(0, 10);

export async function repeatAction(count, action) {
  const results = [];
  for (let i = 0; i < count; i++) results.push(await action(i));
  return results;
}

export async function startTrial(tasks = 20) {
  const { app, orchestrator } = await createLowLimitApplication(tasks);
  const { change } = await app.api.tune();
  /** A task that costs just this. */
  const runTaskCosting = async (cost, { outcome, ...request } = {}) => {
    const { taskId, sessionId } = await app.route({ sessions: [], ...request });
    app
      .claude({ id: sessionId })
      .turn({ input: Math.floor(cost) - 100, read: Math.round((cost % 1) * 10), output: 20 });
    return outcome === null ? taskId : app.api.finish(taskId, { outcome });
  };
  return { app, orchestrator, change, baseline: change.trial.medianBefore, spend: runTaskCosting };
}
