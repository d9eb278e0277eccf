import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

test("baselines give each lane's typical task, and project a constant rate with no spread", async () => {
  const app = createTestApplication();
  const runTask = async (lane, output) => {
    const { taskId, sessionId } = await app.route({ lane, relation: "isolated" });
    app.claude({ id: sessionId }).turn({ output });
    await app.api.finish(taskId);
  };
  await runTask("fix", 100);
  expect((await app.api.report("baselines")).modelled).toMatchObject({
    total: null,
    missing: expect.stringContaining("3 days"),
  });
  for (let day = 1; day <= 5; day++) {
    if (day > 1) await runTask("fix", 100);
    await runTask("big", day * 1000);
    app.skip(day < 5 ? 24 * 60 : 60);
  }
  const { measured, modelled } = await app.api.report("baselines");
  expect(measured.lanes).toContainEqual(
    expect.objectContaining({ lane: "big", tasks: 5, cost: { median: 15_000, p90: 23_000 } }),
  );
  // Four whole days have passed, in which the big tasks cost 17,500 on average.
  const [big, fix] = modelled.lanes;
  expect(fix).toEqual({ lane: "fix", cost: { p10: 15_000, p50: 15_000, p90: 15_000 }, usd: null });
  expect([big.cost.p10 < 30 * 17_500, big.cost.p90 > 30 * 17_500]).toEqual([true, true]);
});
