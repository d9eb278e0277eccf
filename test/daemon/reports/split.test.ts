import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { simulateTurn } from "../../support/history.ts";
import { getReport } from "../../support/reports.ts";

describe("split", () => {
  test("a cut gains the excess times the remaining requests, less a new start", async () => {
    const app = createTestApplication();
    // Prompts of 20k, 30k ... 110k. At 60k over the start, 4 requests remain.
    simulateTurn(app.claude(), { requests: 10, step: 10_000 });
    const [rule, oracle] = (await getReport(app, "split", { excess: 60_000 })).modelled.rules;
    expect(rule.bare).toMatchObject({ cuts: 1, cost: 60_000 * 4 * 0.1 - 20_000 * 1.15 });
    // The old session reads its 80k and writes a 4k note; the new one starts with 14k more.
    expect(rule.withHandoff.cost).toBeCloseTo(46_000 * 4 * 0.1 - 34_000 * 1.15 - 8000 - 20_000);
    expect(oracle).toMatchObject({
      bare: { cuts: 1, cost: 50_000 * 5 * 0.1 - 23_000 },
      withHandoff: { cuts: 0, cost: 0 },
    });
  });

  test("the oracle is the best of all ways to cut", async () => {
    const growths = fc.array(fc.integer({ min: 0, max: 90_000 }), { minLength: 1, maxLength: 11 });
    const app = createTestApplication();
    let place = 0;
    const property = fc.asyncProperty(growths, async (steps) => {
      const project = `/srv/p${place++}`;
      const prompts = [5000];
      for (const step of steps) prompts.push(prompts.at(-1) + step);
      const session = app.claude({ cwd: project });
      for (const prompt of prompts) session.turn({ read: prompt });
      let best = 0;
      for (let cuts = 0; cuts < 2 ** prompts.length; cuts++) {
        let [gain, dropped] = [0, 0];
        for (const [index, prompt] of prompts.entries()) {
          if (cuts & (1 << index)) [gain, dropped] = [gain - 5000 * 1.15, prompt - 5000];
          gain += 0.1 * dropped;
        }
        best = Math.max(best, gain);
      }
      expect((await getReport(app, "split", { project })).modelled.rules.at(-1).bare.cost).toBeCloseTo(best, 4);
    });
    await fc.assert(property, { numRuns: 40 });
  });
});
