import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { simulateTurn } from "../../support/history.ts";
import { addRead, edit, getReport, runInspections } from "../../support/reports.ts";

test("the overview ranks the other reports' ceilings, and shows cost by session length", async () => {
  const app = createTestApplication();
  runInspections(app.claude(), [addRead("a", 50_000), addRead("b", 50_000), addRead("c", 50_000), edit, edit]);
  app.skip(120);
  simulateTurn(app.claude(), { requests: 40, step: 5000 });
  const { total, measured, modelled } = await getReport(app, "overview");
  const ceilings = Object.fromEntries(modelled.levers.map(({ lever, cost }) => [lever, cost]));
  const oracle = (await app.api.report("split")).modelled.rules.at(-1).withHandoff.cost;
  expect(ceilings).toEqual({ split: oracle, largeResults: 20_000 * 9 * 0.1 });
  expect(modelled.levers.slice(0, 3).map(({ lever }) => lever)).toEqual(["split", "largeResults"]);
  expect(measured.reread.share).toBeCloseTo((0.1 * total.tokens.cacheRead) / total.cost);
  expect(measured.lengths.map(({ requests }) => requests)).toEqual([6, 0, 40, 0, 0]);
});
