import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatListPrice } from "../../proto/format.ts";
import { ClaudeSession } from "../support/agents.ts";
import { runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment, FIXTURES_DIRECTORY, HOMES_DIRECTORY } from "../support/scratch.ts";
import { expectText, openPage } from "./page.ts";
import { pollValue } from "./polling.ts";

const getSpentFigure = (page) => page.locator(".figures dd .measured").first();

test("on the real CLIs' transcripts, totals match the CLI's at each filter level down to a session", async () => {
  const { dir, env } = createScratchEnvironment();
  for (const name of ["claude-subagent", "codex-compaction-local"])
    cpSync(join(FIXTURES_DIRECTORY, name), dir, { recursive: true });
  for (const name of ["gemini-tools", "opencode2-tools", "pi-compaction"])
    cpSync(join(HOMES_DIRECTORY, name, "home"), dir, { recursive: true });
  const { client } = await spawnDaemon(env);
  const page = await openPage((await client.link()).url, { timezoneId: "UTC" });
  const expectCliTotal = async (...args) =>
    expectText(getSpentFigure(page), formatListPrice(await runCliJson(env, "usage", ...args)));

  await page.clickLink("Explore");
  await expectCliTotal();
  await page.getByLabel("Group by").selectOption("agent");
  await page.getSection("By agent").waitFor();
  for (const group of (await runCliJson(env, "usage", "--by", "agent")).groups)
    await expectText(page.getByRole("row", { name: new RegExp(`^${group.key} `) }), formatListPrice(group));
  await page.clickLink("pi");
  await expectCliTotal("--agent", "pi");
  await expectText(page.locator(":focus"), /^By session/);
  await page.reload();
  await pollValue(() => page.getByLabel("Agent", { exact: true }).inputValue()).toBe("pi");
  await page.getSection("By session").getByRole("link").click();
  await expectText(page.locator("main"), /Compactions\s+1.*What drove the cost/s);
  await expectCliTotal("--agent", "pi");

  await page.goBack();
  await page.clickLink("Clear the filters");
  await page.getByLabel("Model", { exact: true }).fill("sonnet");
  await page.keyboard.press("Enter");
  await expectCliTotal("--model", "sonnet");
  await page.getByLabel("Project", { exact: true }).fill("nowhere");
  await page.keyboard.press("Enter");
  await expectText(page.getByRole("alert"), "none has that name");
  await page.goBack();
  await expectCliTotal("--model", "sonnet");
  await pollValue(() => page.getByRole("alert").count()).toBe(0);
});

test("days use the browser's time zone, totals mark unpriced usage and lower bounds, and project names are unique", async () => {
  const { env } = createScratchEnvironment();
  const clock = () => Date.parse("2026-07-10T03:00Z");
  new ClaudeSession(env, clock, { cwd: "/a/team/shop", model: "claude-opus-4-8" }).turn({ input: 200_000, output: 0 });
  new ClaudeSession(env, clock, { cwd: "/b/team/shop" }).turn();
  const { client } = await spawnDaemon(env);
  const page = await openPage((await client.link()).url, { timezoneId: "America/Los_Angeles" });
  await page.clickLink("Explore");
  await expectText(page.getSection("By project"), /a\/team\/shop.*b\/team\/shop/s);
  await page.getByRole("slider").press("End");
  await expectText(page.locator(".caption"), "2026-07-09: ≥ $1.00 + unpriced in 2 requests");
  await page.keyboard.press("Enter");
  await expectText(page.getSection("By session"), "≥ $1.00");
  await pollValue(() => page.getByLabel("To", { exact: true }).inputValue()).toBe("2026-07-09");
});

test("the team's view reports a failed sync and an empty database, and its filters fill two rows", async () => {
  const { client } = await spawnDaemon(createScratchEnvironment().env);
  const page = await openPage((await client.link()).url, { viewport: { width: 1440, height: 800 } });
  await expectText(page.locator("main"), "No transcripts yet");
  const status = { ...(await client.teamStatus()), configured: true, error: "connection refused" };
  const emptyUsage = await client.usage();
  await page.route(/\/team$/, (route) => route.fulfill({ json: status }));
  await page.route(/\/team\/usage/, (route) => route.fulfill({ json: emptyUsage }));
  await page.loadView("explore?scope=team");
  await expectText(page.locator("main"), /last sync failed.*connection refused.*No machine has sent any usage/s);
  const fieldTops = await page
    .locator(".fields label")
    .evaluateAll((fields) => fields.map(({ offsetTop }) => offsetTop));
  expect(new Set(fieldTops).size).toBe(2);
});
