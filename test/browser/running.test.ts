import { test } from "vitest";
import { ClaudeSession, PROJECT } from "../support/agents.ts";
import { spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";
import { expectText, openPage } from "./page.ts";
import { pollValue } from "./polling.ts";

async function openRunning() {
  const { env } = createScratchEnvironment();
  const { client } = await spawnDaemon(env);
  const page = await openPage((await client.link()).url);
  await page.clickLink("Running");
  return { env, client, page };
}

test("a row keeps its index while it has the focus, though the task above it ends", async () => {
  const { client, page } = await openRunning();
  const taskIds = [];
  for (const label of ["A", "B"]) {
    taskIds.push((await client.route({ cwd: PROJECT, label })).taskId);
    await expectText(page.getSection("Tasks"), taskIds.at(-1));
  }
  await page.getByRole("link", { name: taskIds[1] }).focus();
  await client.cancel(taskIds[0]);
  await page.locator("tr.removed").waitFor();
  await pollValue(() => page.evaluate(() => document.activeElement.closest("tr").rowIndex)).toBe(2);
  await expectText(page.locator(":focus"), taskIds[1]);
});

test("appendLimit, a budget warning and a session's state stay current, and an expired task shows its final cost", async () => {
  const { env, client, page } = await openRunning();
  const session = new ClaudeSession(env, Date.now, { model: "claude-opus-4-8" }).fill(20_000);
  await expectText(page.getSection("Sessions"), "idle");
  await client.patchSettings({ appendLimit: 77_000 });
  await expectText(page.getSection("Sessions"), "appendLimit, 77k");

  const { taskId } = await client.route({ cwd: PROJECT, sessions: [session.id], budget: { usd: 0.1 } });
  await client.start(taskId, { sessionId: session.id });
  session.prompt();
  for (const expectedUsd of ["$0.2025", "$0.4050"]) {
    session.tool("Bash", { command: "ls" }, { input: 40_000, read: 0, output: 100 });
    await expectText(page.getSection("Tasks"), `${expectedUsd} at list price is over its budget`);
  }
  await expectText(page.getSection("Sessions"), "busy");

  await client.patchSettings({ leaseMinutes: 0.01 });
  await expectText(page.getSection("Sessions"), "idle");
  await page.loadView(`task/${taskId}`);
  await expectText(page.locator("main"), /Measured cost.*State\s+expired/s);
});
