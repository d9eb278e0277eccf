import axe from "axe-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../support/browser.ts";
import { LOADED_VIEW_PATTERN, pollValue } from "./polling.ts";

export let browser = null;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

/** Opens a page, and fails the test on any error in it or any request that leaves its origin or has a secret in its URL. */
export async function openPage(url, { context, ...options } = {}) {
  const page = await (context ?? (await browser.newContext(options))).newPage();
  const { origin, hash } = new URL(url);
  const pageErrors = [];
  page.on("pageerror", (error) => pageErrors.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && pageErrors.push(message.text()));
  page.on("request", (request) => {
    const requestUrl = request.url().split("#")[0];
    if (!requestUrl.startsWith(origin) || (hash && requestUrl.includes(hash.slice(6)))) pageErrors.push(requestUrl);
  });
  onTestFinished(async () => {
    await page.close();
    expect(pageErrors).toEqual([]);
  });
  await page.goto(url);
  return Object.assign(page, {
    getSection: (name) => page.getByRole("region", { name }),
    /** Reloads the page at `path`, and waits until all of its data is drawn. */
    async loadView(path) {
      await page.goto(`${origin}/#/${path}`);
      await page.reload();
      await expectText(page.locator("main"), LOADED_VIEW_PATTERN);
    },
    clickLink: (name) => page.getByRole("link", { name, exact: true }).click(),
    async listSeriousAxeViolations() {
      const { violations } = await page.evaluate(`${axe.source}; axe.run()`);
      return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    },
  });
}

export const expectText = (locator, text) => pollValue(() => locator.innerText()).toMatch(text);

/** Counts a chart's coloured pixels, which excludes its grey axes and grid. */
export const countColoredPixels = (section) =>
  section.locator("canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((_, index) => index % 4 === 0 && Math.abs(data[index] - data[index + 2]) > 60).length;
  });
