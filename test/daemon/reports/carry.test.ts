import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { runCli } from "../../support/process.ts";
import { addRead, edit, getReport, runInspections } from "../../support/reports.ts";

describe("carry", () => {
  test("is a result's tokens times the requests that read it again, at a fitted size", async () => {
    const app = createTestApplication();
    // Six requests. A result is written by the next one, so those of the first three are re-read 4, 3 and 2 times.
    runInspections(app.claude(), [
      addRead("a.ts", 10_000),
      addRead("b.ts", 25_000),
      ["Grep", {}, 7500, 3000],
      edit,
      edit,
    ]);
    const { modelled } = await getReport(app, "carry", { top: 2 });
    expect(modelled.fits).toEqual([{ model: "claude-test", charsPerToken: 2.5, samples: 3, fitted: true }]);
    expect(modelled.results).toMatchObject([
      { path: "b.ts", tokens: 10_000, rereads: 3, carried: 30_000, cost: 3000 },
      { path: "a.ts", tokens: 4000, rereads: 4, carried: 16_000, cost: 1600 },
    ]);
    expect(modelled.tools).toMatchObject([
      { tool: "Read", carried: 46_000 },
      { tool: "Grep", carried: 6000 },
    ]);
    expect(modelled.cost).toBe(5200);
  });

  test("ends at a compaction, says when it used the default, and names no secret file", async () => {
    const app = createTestApplication();
    const session = runInspections(app.claude(), [addRead(".env", 7000, 2000), edit, edit]);
    session.write({ type: "system", subtype: "compact_boundary" });
    for (let i = 0; i < 5; i++) session.turn({ read: 21_000 });
    const { modelled } = await getReport(app, "carry");
    expect(modelled.fits).toMatchObject([{ charsPerToken: 3.5, samples: 1, fitted: false }]);
    expect(modelled.results).toMatchObject([{ path: null, tokens: 2000, rereads: 2 }]);
    expect((await runCli(app.env, "report", "carry")).stdout).toContain("use a default number of characters");
  });
});
