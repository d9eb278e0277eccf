import { expect, test } from "vitest";
import { buildSessionSample } from "../../../daemon/savings/session-sample.ts";
import { createTestApplication } from "../../support/application.ts";

test("a sample begins at the threshold, pays for its compaction, and counts no re-read as a request", async () => {
  const app = createTestApplication();
  const usage = { read: 10_000, output: 0 };
  const session = app.claude().prompt().tool("Read", { file_path: "a.ts" }, usage);
  session.write({
    type: "system",
    subtype: "compact_boundary",
    compactMetadata: { trigger: "auto", preTokens: 100_000 },
  });
  for (const [name, path] of [
    ["Grep"],
    ["Read", "a.ts"],
    ["Read", "new.ts"],
    ["Edit", "a.ts"],
    ["Grep"],
    ["Read", "a.ts"],
  ])
    session.tool(name, { file_path: path }, usage);
  session.reply(usage);
  await app.sweep();
  const part = { setting: "compactAt", after: 100_000 };
  expect(buildSessionSample(app.application.getContext(), session.id, { parts: [part] }, part, Infinity)).toMatchObject(
    { requests: 5, prompts: 1, cost: 7 * 1000 + 10_000 + 4000 * 5 },
  );
});
