import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { runCli } from "../../support/process.ts";
import { addRead, edit, getReport, runInspections } from "../../support/reports.ts";

test("batching saves the reads of all but the first of consecutive single inspections of different targets", async () => {
  const app = createTestApplication();
  const addSmallSession = (file) => addRead(file, 100, 900);
  // Prompts grow by 1,000 from 20,000. b and c follow a; the second a repeats a target; the edit ends its run.
  const session = runInspections(app.claude(), [
    addSmallSession("a"),
    addSmallSession("=b"),
    addSmallSession("c"),
    addSmallSession("a"),
    edit,
    addSmallSession("d"),
  ]);
  const two = ["e", "f"].map((id) => ({ type: "tool_use", id, name: "Read", input: { file_path: id } }));
  session.turn({ read: 26_000, content: two });
  const { measured, modelled } = await getReport(app, "batching");
  expect(modelled).toMatchObject({ readsSaved: 20_000 + 21_000, cost: 4100 });
  expect(measured).toMatchObject({ prompts: 2, requestsPerPrompt: 4, withTools: 7, withSeveral: 1, pairs: 2 });

  const rows = parse((await runCli(app.env, "report", "batching", "--csv")).stdout, { columns: true });
  expect(rows.map((row) => [row["first.target"], row["second.target"]]).sort()).toEqual([
    ["'=b", "c"],
    ["a", "'=b"],
  ]);
});
