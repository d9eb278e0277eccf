import { expect, test } from "vitest";
import { DAY, HOUR } from "../../proto/duration.ts";
import { ClaudeSession } from "../support/agents.ts";
import { writeLongSession } from "../support/long-sessions.ts";
import { spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";
import { expectText, openPage } from "./page.ts";

test.each([1440, 390])(
  "at %i px the headline figures load first and the advice last, and the limits do not move",
  async (width) => {
    const { env } = createScratchEnvironment();
    let now = Date.now() - DAY;
    await writeLongSession(
      { claude: (options) => new ClaudeSession(env, () => ++now, options), skip() {} },
      { requests: 300 },
    );
    const { client } = await spawnDaemon(env);
    const page = await openPage((await client.link()).url, { viewport: { width, height: 800 } });
    await page.getSection("The best change").waitFor();
    await page.loadView("running");
    const requestedPaths = [];
    page.on("request", (request) => requestedPaths.push(new URL(request.url()).pathname));
    const groupedQueryGate = Promise.withResolvers();
    await page.route(/\/usage\?.*by=/, (route) => groupedQueryGate.promise.then(() => route.continue()));

    await page.clickLink("Overview");
    await expectText(page.locator(".figures"), /^Today\n\$\d.*This week\n\$\d.*30 days[^\n]*\n…/s);
    const limitsBox = await page.getSection("Limits and budgets").boundingBox();
    expect(requestedPaths).not.toContain("/optimize");
    expect(requestedPaths).not.toContain("/savings");

    groupedQueryGate.resolve();
    await expectText(page.getSection("The best change"), "Apply to Claude Code");
    await expectText(page.locator(".figures"), /30 days[^\n]*\n\$\d/);
    expect(await page.getSection("Limits and budgets").boundingBox()).toEqual(limitsBox);
  },
);

test("an exhausted limit or budget has a red bar and no forecast, and its row fits 390 px", async () => {
  const { env } = createScratchEnvironment();
  new ClaudeSession(env, Date.now, { model: "claude-opus-4-8" }).turn({ input: 199_500, output: 100 });
  const { client } = await spawnDaemon(env);
  await client.patchSettings({ monthlyBudgetUsd: 0.5 });
  const resetsAt = new Date(Date.now() + 2 * HOUR).toISOString();
  const readings = [
    { windowMinutes: 300, usedPercent: 80, resetsAt },
    { windowMinutes: 10_080, usedPercent: 100, resetsAt },
  ];
  await client.reportLimits({ agent: "claude", readings });
  const page = await openPage((await client.link()).url, { viewport: { width: 390, height: 800 } });
  await expectText(page.getByRole("row", { name: /5h limit/ }), /read just now.*at this rate it runs out/s);
  expect(await page.getByRole("row", { name: /7d limit/ }).innerText()).not.toContain("runs out");
  const barColors = await page
    .locator(".limits .solid")
    .evaluateAll((bars) => bars.map((bar) => getComputedStyle(bar).backgroundColor));
  const [blue, red] = ["rgb(37, 99, 201)", "rgb(189, 47, 47)"];
  expect(barColors).toEqual([blue, red, red]);

  const budgetCells = page.getByRole("row", { name: /^Budget/ }).locator("td");
  expect((await budgetCells.last().boundingBox()).y).toBe((await budgetCells.first().boundingBox()).y);
  await expectText(page.getSection("The most expensive sessions"), "100.0%");
  const overflowCount = await page
    .locator(".share")
    .evaluateAll((shares) => shares.filter(({ scrollWidth, clientWidth }) => scrollWidth > clientWidth).length);
  expect(overflowCount).toBe(0);
});
