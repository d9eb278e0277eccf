import { createSeededRandom } from "../../daemon/base/statistics.ts";
import { runDueReviewAndReschedule } from "../../daemon/tuning/schedule.ts";
import { createTestApplication } from "./application.ts";
import { Orchestrator } from "./orchestrator.ts";

const WEEK_MINUTES = 7 * 24 * 60;

/** Leaves the real engine to tune itself, week after week. `tasksFrom` gives a source of tasks for a seed. */
export async function simulateWeeks({ settings, tasksFrom, seed, weeks, tasksAWeek }) {
  const app = createTestApplication();
  await app.api.patchSettings(settings);
  const orchestrator = new Orchestrator(app);
  const next = tasksFrom(seed);
  await runDueReviewAndReschedule(app.application.getContext, app.application.tuner);
  for (let week = 0; week < weeks; week++) {
    for (let i = 0; i < tasksAWeek; i++) await orchestrator.run({ ...next(), ...(i === 0 && { cold: true }) });
    app.skip(WEEK_MINUTES);
    await runDueReviewAndReschedule(app.application.getContext, app.application.tuner);
  }
  const { appendLimit, handoffLimit, keepWarmLead } = await app.api.settings();
  const { changes } = await app.api.changes();
  return {
    end: { appendLimit, handoffLimit, keepWarmLead },
    changes: changes.reverse(),
    claims: (await app.api.claims()).claims,
  };
}

/** What the same fresh tasks really cost under settings that are held still. */
export async function measureCostUnder(settings, createTasks, tasks) {
  const app = createTestApplication();
  await app.api.patchSettings(settings);
  const orchestrator = new Orchestrator(app);
  const next = createTasks(-1);
  let cost = 0;
  for (let i = 0; i < tasks; i++) cost += (await orchestrator.run(next())).measured.cost;
  return cost;
}

/** Tasks drawn at random from observed ones. */
export const createResampledTasks = (observations) => (seed) => {
  const next = createSeededRandom(seed);
  return () => {
    const { shape, related, warm } = observations[Math.floor(next() * observations.length)];
    return {
      requests: shape.requests,
      growth: shape.growth,
      related,
      cold: warm === false || (!related && next() < 0.5),
    };
  };
};
