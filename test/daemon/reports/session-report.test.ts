import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { MODEL, writeLongSession } from "../../support/long-sessions.ts";

test("a session's report adds up, marks its events, and names the program of a result", async () => {
  const app = createTestApplication();
  const session = await writeLongSession(app, { requests: 200, compactAt: 190_000 });
  session.subagent().turn({ input: 100_000, output: 0 });
  app.skip(10);
  session
    .prompt()
    .tool("Bash", { command: "cd api && git diff zqCANARY" }, { read: 0, write: 61_000, result: "x".repeat(40_000) });
  session.tool("Bash", { command: "zqCANARY --all" }, { read: 61_000, write: 10_000, result: "x".repeat(20_000) });
  for (const _ of [1, 2]) session.reply({ read: 71_000, model: MODEL });
  await app.sweep();
  const report = await app.api.sessionReport(session.id.slice(0, 6));
  expect(report.usage.usd).toBe((await app.usage()).usd);
  expect(report.timeline.reduce((sum, { usd }) => sum + usd, 0)).toBeCloseTo(report.usage.usd, 6);
  expect(report).toMatchObject({
    compactions: [{ contextBefore: 190_000 }],
    cacheMisses: [{ expired: true, tokens: 60_000 }],
    subagents: [{ usage: { usd: 0.5 } }],
  });
  expect(report.driver).toContain("re-reading its context");
  expect(report.modelled.results.map(({ program }) => program)).toEqual(["git diff", null]);
});
