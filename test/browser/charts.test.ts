import { test } from "vitest";
import { HOUR } from "../../proto/duration.ts";
import { ClaudeSession } from "../support/agents.ts";
import { spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";
import { expectText, openPage } from "./page.ts";
import { pollValue } from "./polling.ts";
import { spawnScenarioDaemon } from "./scenario.ts";

/** Opens Explore on one $1 request at each of `times`. `writeRequest` adds another. */
async function openExplore(times, options) {
  const { env } = createScratchEnvironment();
  const writeRequest = (time) =>
    new ClaudeSession(env, () => Date.parse(time), { model: "claude-opus-4-8" }).turn({ input: 199_500, output: 100 });
  for (const time of times) writeRequest(time);
  const page = await openPage((await (await spawnDaemon(env)).client.link()).url, options);
  await page.clickLink("Explore");
  await page.getSection("By project").waitFor();
  return { page, writeRequest };
}

test("a click opens the task that the caption names, and so does Enter", async () => {
  const page = await openPage((await (await spawnScenarioDaemon()).client.link()).url);
  for (const [view, xFraction, yFraction] of [
    ["Tuning", 0.3, 0.4],
    ["Tuning", 0.6, 0.5],
    ["Estimates", 0.5, 0.45],
  ]) {
    await page.clickLink(view);
    const chart = page.getByRole("slider", { name: view === "Tuning" ? /over time/ : /^Estimate/ });
    const { width, height } = await chart.boundingBox();
    const position = { x: xFraction * width, y: yFraction * height };
    await chart.hover({ position });
    await expectText(page.locator(".caption"), /^t\d+-/);
    const [id] = /^t[\w-]+/.exec(await page.locator(".caption").innerText());
    await chart.click({ position });
    await expectText(page.locator("h1"), `Task ${id}`);
  }
  await page.clickLink("Tuning");
  await page.mouse.move(0, 0);
  for (const key of ["Home", "ArrowRight"]) await page.getByRole("slider", { name: /over time/ }).press(key);
  await expectText(page.locator(".caption"), /^t2-/);
  await page.keyboard.press("Enter");
  await expectText(page.locator("h1"), /^Task t2-/);
});

test("the selected bar stays selected when a live update inserts bars before it", async () => {
  const { page, writeRequest } = await openExplore(["2026-07-10T12:00Z", "2026-07-11T12:00Z"], { timezoneId: "UTC" });
  await page.getByRole("slider").press("End");
  await expectText(page.locator(".caption"), /^2026-07-11/);
  writeRequest("2026-07-08T12:00Z");
  await pollValue(() => page.getByRole("slider").getAttribute("aria-label")).toContain("from 2026-07-08");
  await page.keyboard.press("ArrowLeft");
  await expectText(page.locator(".caption"), /^2026-07-10/);
});

test("four days are four bars unless weeks are chosen, and a tap on a week filters the view to its days", async () => {
  const times = [6, 7, 8, 9].map((day) => `2026-07-0${day}T12:00Z`);
  const { page } = await openExplore(times, { timezoneId: "UTC", hasTouch: true });
  const chart = page.getByRole("slider");
  await chart.press("End");
  await expectText(page.locator(".caption"), "2026-07-09: $1.00 in 1 request");
  await page.getByLabel("Bars").selectOption("week");
  await page.getByRole("slider", { name: /by week/ }).press("End");
  await expectText(page.locator(".caption"), "Week of 2026-07-06: $4.00 in 4 requests");
  await page.reload();
  await chart.tap();
  await pollValue(() => page.url()).toContain("period=day&since=2026-07-06&until=2026-07-13");
  await pollValue(() => chart.getAttribute("aria-label")).toBe("Dollars by day, from 2026-07-06 to 2026-07-09");
});

test("a session's charts name its cache miss, subagent and compaction at their requests", async () => {
  const { env } = createScratchEnvironment();
  let now = Date.parse("2026-07-10T12:00Z");
  const session = new ClaudeSession(env, () => ++now, { model: "claude-opus-4-8" }).turn({ write: 80_000 });
  now += HOUR;
  session.turn({ write: 81_000 }).subagent().turn();
  session.turn({ read: 81_000, write: 1000 });
  session.write({ type: "system", subtype: "compact_boundary", compactMetadata: { preTokens: 82_000 } });
  session.turn({ write: 20_000 });
  const page = await openPage((await (await spawnDaemon(env)).client.link()).url);
  await page.clickLink(session.id.slice(0, 13));
  const section = page.getSection("Context, request by request");
  for (const caption of [
    /^Request 1.*80k, \$0\.50$/,
    /^Request 2.*cache miss$/,
    /^Request 3.*subagent$/,
    /^Request 4.*compaction$/,
  ]) {
    await section.getByRole("slider").press("ArrowRight");
    await expectText(section.locator(".caption"), caption);
  }
});

test("each subagent that starts after the last main request has its own cost bar", async () => {
  const { env } = createScratchEnvironment();
  let now = Date.parse("2026-07-10T12:00Z");
  const session = new ClaudeSession(env, () => ++now, { model: "claude-opus-4-8" });
  session.turn({ input: 199_500, output: 100 });
  session.subagent().turn({ input: 19_500, output: 100 });
  session.subagent().turn({ input: 39_500, output: 100 }).turn({ input: 59_500, output: 100 });
  const page = await openPage((await (await spawnDaemon(env)).client.link()).url);
  await page.clickLink(session.id.slice(0, 13));
  const section = page.getSection("Cost, request by request");
  await expectText(section.locator(".legend"), /^cost\s+a subagent after the last request$/);
  for (const caption of [
    /^Request 1.*\$1\.00$/,
    /^Subagent.*\$0\.10 in 1 request$/,
    /^Subagent.*\$0\.50 in 2 requests$/,
  ]) {
    await section.getByRole("slider").press("ArrowRight");
    await expectText(section.locator(".caption"), caption);
  }
});

test.each(["America/Los_Angeles", "Pacific/Auckland"])(
  "in %s, the date label below a bar is the bar's date, across a daylight saving transition",
  async (timezoneId) => {
    const times = Array.from({ length: 45 }, (_, day) => new Date(Date.UTC(2026, 8, 22 + day, 12)).toISOString());
    const { page } = await openExplore(times, { timezoneId });
    await page.addInitScript(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      globalThis.labelPositions = {};
      CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        globalThis.labelPositions[text] = x;
        fillText.call(this, text, x, y);
      };
    });
    await page.loadView("explore");
    const listDateLabels = async () =>
      Object.entries(await page.evaluate(() => globalThis.labelPositions)).filter(([text]) => /^\d+ \w+$/.test(text));
    await pollValue(async () => (await listDateLabels()).length).toBeGreaterThan(8);
    for (const [text, x] of await listDateLabels()) {
      await page.getByRole("slider").hover({ position: { x, y: 100 } });
      await expectText(page.locator(".caption"), new Date(`${text} 2026 UTC`).toISOString().slice(0, 10));
    }
  },
);
