import { expect, onTestFinished, test, vi } from "vitest";

test("date ticks stay at local midnight across a change of the clocks", async () => {
  vi.stubEnv("TZ", "America/New_York");
  onTestFinished(() => vi.unstubAllEnvs());
  const { computeTimeTicks, formatTimeTicks } = await import("../../../client/dashboard/components/time-ticks.ts");
  const ticks = computeTimeTicks(Date.parse("2026-10-29T12:00Z"), Date.parse("2026-11-05T12:00Z"), 400, false);
  expect(formatTimeTicks(ticks)).toEqual(["31 Oct\n2026", "2 Nov", "4 Nov"]);
});
