import { expect, test } from "vitest";
import { createTypicalTasks } from "../../support/orchestrator.ts";
import { measureCostUnder, simulateWeeks } from "../../support/year.ts";

const simulateTuning = (settings) =>
  simulateWeeks({ settings, tasksFrom: createTypicalTasks, seed: 1, weeks: 10, tasksAWeek: 30 });

test("automatic tuning raises a limit that is too low, and the same tasks then cost less", {
  timeout: 120_000,
}, async () => {
  const start = { appendLimit: 30_000 };
  const { end, changes } = await simulateTuning(start);
  expect(end.appendLimit).toBeGreaterThan(start.appendLimit);
  for (const { before, after } of changes) expect(Math.abs(after / before - 1)).toBeLessThanOrEqual(0.25);
  expect(await measureCostUnder(end, createTypicalTasks, 100)).toBeLessThan(
    await measureCostUnder(start, createTypicalTasks, 100),
  );
});

test("automatic tuning keeps good settings", { timeout: 120_000 }, async () => {
  expect((await simulateTuning({})).changes).toEqual([]);
});
