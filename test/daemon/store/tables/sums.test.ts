import { expect, test } from "vitest";
import { createSeededRandom } from "../../../../daemon/base/statistics.ts";
import { UsageAccumulator } from "../../../../daemon/pricing/cost.ts";
import { createTestApplication } from "../../../support/application.ts";

test("stored sums give the same totals as the rows, across cuts, midnights, tiers and changes of price", async () => {
  const app = createTestApplication();
  // The price of gpt-5.6-sol fell on 21 August 2026.
  app.skip((Date.parse("2026-08-19") - app.clock.now()) / 60_000);
  const next = createSeededRandom(1);
  const session = app.codex({ model: "gpt-5.6-sol" });
  for (let i = 0; i < 200; i++) {
    app.skip(next() * 60);
    session.turn({ input: Math.round(i > 120 ? next() * 400_000 : 1000) });
  }
  await app.sweep();
  const rows = app.rows("requests");
  const sumRows = (some) => {
    const tally = new UsageAccumulator();
    for (const row of some) tally.add(row, app.application.prices.getPrice(row.model, row.at));
    const { requests, tokens, usd } = tally.toUsage();
    return { requests, tokens, usd: expect.closeTo(usd, 6) };
  };
  for (const { at } of rows.filter((_, i) => i % 17 === 0)) {
    const report = await app.api.usage({ since: new Date(at).toISOString(), by: "day" });
    const within = rows.filter((row) => row.at >= at);
    expect(report).toMatchObject(sumRows(within));
    for (const group of report.groups)
      expect(group).toMatchObject(
        sumRows(within.filter((row) => new Date(row.at).toISOString().startsWith(group.key))),
      );
  }
  expect((await app.api.usage({ by: "week" })).groups.map(({ key }) => key)).toEqual(["2026-08-17"]);
});
