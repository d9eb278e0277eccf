import { expect, onTestFinished, test } from "vitest";
import { formatListPrice } from "../../proto/format.ts";
import { launchFirefox } from "../support/browser.ts";
import { runCliJson } from "../support/process.ts";
import { LOADED_VIEW_PATTERN, pollValue } from "./polling.ts";
import { listViewPaths, spawnScenarioDaemon } from "./scenario.ts";

test("in Firefox every view is drawn, and a bar opened by click or key filters to the CLI's total", async () => {
  const { env, client } = await spawnScenarioDaemon();
  const browser = await launchFirefox();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.setViewport({ width: 1280, height: 1200 });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  // biome-ignore lint/performance/useDomNodeTextContent: LOADED_VIEW_PATTERN needs the rendered line breaks
  const getText = (selector) => page.$eval(selector, (element) => element.innerText);
  const pollText = (selector) => pollValue(() => getText(selector), selector);
  async function openView(path) {
    const previousHeading = await getText("h1");
    await page.evaluate((hash) => location.assign(hash), `#/${path}`);
    await pollText("h1").not.toBe(previousHeading);
    await pollText("main").toMatch(LOADED_VIEW_PATTERN);
  }
  const expectCliTotal = async (...args) =>
    pollText(".figures .measured").toBe(formatListPrice(await runCliJson(env, "usage", ...args)));

  await page.goto((await client.link()).url);
  await pollText("main").toMatch("The best change");
  for (const path of (await listViewPaths(client)).toReversed()) {
    await openView(path);
    await pollValue(() => page.$$eval("main :is(canvas, .bar)", (elements) => elements.length), path).toBeGreaterThan(
      0,
    );
    expect(await page.$("[role=alert]"), path).toBeNull();
  }

  await openView("explore");
  await expectCliTotal();
  const days = (await runCliJson(env, "usage", "--by", "day")).groups;
  const expectDayTotalAndGoBack = async (date) => {
    await pollText(".figures .measured").toBe(formatListPrice(days.find(({ key }) => key === date)));
    await pollText("main").toMatch("By session");
    await page.evaluate(() => history.back());
    await pollText("main").toMatch("By project");
    await expectCliTotal();
  };

  await page.focus(".chart");
  for (const key of ["Home", "ArrowRight"]) await page.keyboard.press(key);
  await pollText(".caption").toMatch(`${days[1].key}: ${formatListPrice(days[1])}`);
  await page.keyboard.press("Enter");
  await expectDayTotalAndGoBack(days[1].key);

  // The plot's left edge is the first day's bar.
  await page.click(".u-over", { offset: { x: 15, y: 100 } });
  await expectDayTotalAndGoBack(days[0].key);
  expect(errors).toEqual([]);
});
