import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { jsonFormat } from "../../../daemon/agents/config/json.ts";
import { writePendingEditsAndRollbacks } from "../../../daemon/savings/change-journal.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

test("a rollback edits the text that it validated, and stays pending while the file is invalid", () => {
  const file = join(createScratchEnvironment().dir, "settings.json");
  const part = { key: "k", valueBefore: 1, valueAfter: 2, isRollbackPending: true };
  const change = { agent: "claude", file, parts: [part], edit: { hashBefore: "a", hashAfter: "b" } };
  const context = { store: { agentChanges: { put() {} } } };
  writeFileSync(file, '{"k": ');
  writePendingEditsAndRollbacks(context, change);
  expect(part.isRollbackPending).toBe(true);

  writeFileSync(file, '{"k": 2}');
  // Another writer truncates the file just after the first read.
  using _parse = vi.spyOn(jsonFormat, "parse").mockImplementationOnce((text) => {
    writeFileSync(file, "");
    return JSON.parse(text);
  });
  writePendingEditsAndRollbacks(context, change);
  expect([part.isRollbackPending, readFileSync(file, "utf8")]).toEqual([false, '{"k": 1}']);
});
