import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { formatCompact } from "../../proto/format.ts";
import { ClaudeSession } from "../support/agents.ts";
import { startDemo } from "../support/demo.ts";
import { spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";
import { browser, countColoredPixels, expectText, openPage } from "./page.ts";
import { pollValue } from "./polling.ts";
import { listViewPaths, spawnScenarioDaemon } from "./scenario.ts";

test("the demo is marked as synthetic, has advice and a budget, and shows its running tasks", async () => {
  const page = await openPage((await startDemo(createScratchEnvironment().env)).url);
  await expectText(page.locator("body"), /^Synthetic demo/);
  expect(page.url()).not.toContain("code");
  await expectText(page.getSection("The best change"), /Compact at \d+k.*Apply to Claude Code/s);
  await expectText(page.getSection("Limits and budgets"), /Budget for the week\s+\$[\d.]+ of \$100\.00/);
  await page.clickLink("Running");
  await expectText(page.getSection("Tasks"), /DEMO-\d+.*~\d+k to \d+k.*\$0\.50/s);
  await expectText(page.getSection("Sessions"), /warm \d:\d\d/);
});

test("Estimates sorts tasks by estimation error and policies by cost, and a task's page shows its raw estimate", async () => {
  const { client } = await spawnScenarioDaemon();
  const page = await openPage((await client.link()).url);
  await page.clickLink("Estimates");
  await expectText(page.getSection("Calibration windows"), /small-fix\s+Claude Code, append\s+20\s+x\d/);
  const scatter = page.getSection("Estimate against measured cost");
  await pollValue(() => countColoredPixels(scatter)).toBeGreaterThan(2000);
  await page.clickLink("Replay my history");
  await expectText(page.getSection("Routing policies").getByRole("row").nth(1), /^best in hindsight/);

  await page.getByLabel("Lane").first().selectOption("review");
  await pollValue(() => scatter.getByRole("slider").getAttribute("aria-label")).toContain("for 25 tasks");
  const computeAbsoluteLogError = ({ measured, estimate }) => Math.abs(Math.log(measured.cost / estimate.calibrated));
  const { tasks } = await client.tasks({ limit: 500 });
  const [task] = tasks
    .filter(({ lane }) => lane === "review")
    .sort((a, b) => computeAbsoluteLogError(b) - computeAbsoluteLogError(a));
  await scatter.getByRole("link").first().click();
  await expectText(page.locator("h1"), `Task ${task.id}`);
  await expectText(page.getSection("Route"), task.reason);
  await expectText(page.locator(".figures"), `Raw estimate\n~${formatCompact(task.estimate.raw)}`);
  const getFontStyle = (selector) =>
    page
      .locator(selector)
      .first()
      .evaluate((element) => getComputedStyle(element).fontStyle);
  expect([await getFontStyle("main .modelled"), await getFontStyle("main .measured")]).toEqual(["italic", "normal"]);
});

test("a rollback by keyboard keeps the focus in its row, and a double click dismisses only one suggestion", async () => {
  const { client } = await spawnScenarioDaemon();
  const page = await openPage((await client.link()).url);
  page.on("dialog", (dialog) => dialog.accept());
  await page.clickLink("Tuning");
  await expectText(page.getSection("Changes"), /c2.*rolled back.*c1.*kept/s);
  await expectText(page.getSection("Claims"), /no measured saving to report.*median cost per task fell/s);
  await page.getByRole("button", { name: "Roll back c1" }).press("Enter");
  await expectText(page.locator("tr:focus"), /^c1.*rolled back/s);
  expect((await client.settings()).appendLimit).toBe(32_000);

  const suggestion = page.getByRole("row", { name: /guessRequests/ });
  await suggestion.getByRole("button", { name: "Dismiss" }).dblclick();
  await expectText(suggestion, "dismissed");
  expect((await client.suggestions()).suggestions.filter(({ state }) => state !== "open")).toHaveLength(1);
  await suggestion.getByRole("button", { name: "Accept after all" }).click();
  await expectText(suggestion, "applied");
});

test("every view fits 390 px, with 44 px controls and no serious axe violation in either colour scheme", async () => {
  const { client } = await spawnScenarioDaemon();
  const page = await openPage((await client.link()).url, { viewport: { width: 390, height: 800 } });
  await page.getSection("The best change").waitFor();
  const listSmallControls = () =>
    page
      .locator("nav a, td a, .presets a, button, input, select, summary")
      .evaluateAll((controls) =>
        controls.filter(({ offsetHeight }) => offsetHeight < 44).map((control) => control.outerHTML),
      );
  for (const path of await listViewPaths(client)) {
    await page.loadView(path);
    await pollValue(() => page.evaluate(() => document.documentElement.scrollWidth), path).toBe(390);
    await pollValue(listSmallControls, path).toEqual([]);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await pollValue(page.listSeriousAxeViolations, `${path} ${colorScheme}`).toEqual([]);
    }
  }
});

test("an invalid settings.json is reported until it is valid, and a task's URL needs an id", async () => {
  const { env } = createScratchEnvironment();
  const { client } = await spawnDaemon(env);
  const page = await openPage((await client.link()).url);
  writeFileSync(join(env.RECKON_HOME, "settings.json"), "{");
  await expectText(page.getByRole("status"), "not in force. settings.json: not valid JSON");
  writeFileSync(join(env.RECKON_HOME, "settings.json"), "{}");
  await expectText(page.getByRole("status"), /^$/);
  await page.loadView("task");
  await expectText(page.locator("h1"), "There is no such page");
});

test("seven tabs share one sign-in and one event stream, which continues after the first tab closes", async () => {
  const { env } = createScratchEnvironment();
  const { client, url: origin } = await spawnDaemon(env);
  const signedOutTab = await openPage(`${origin}/#/explore?by=model`);
  await expectText(signedOutTab.locator("main"), "not signed in");
  const context = signedOutTab.context();
  const tabs = [await openPage((await client.link()).url, { context })];
  await expectText(signedOutTab.locator("main"), "No transcripts yet");
  expect(signedOutTab.url()).toContain("#/explore?by=model");
  while (tabs.length < 7) tabs.push(await openPage(`${origin}/#/explore`, { context }));
  await signedOutTab.close();
  new ClaudeSession(env, Date.now).fill(84_000);
  await expectText(tabs.at(-1).getSection("By project"), "srv/shop");
});

test("a daemon that hangs is reported, until it responds again", async () => {
  const { client, child } = await spawnDaemon(createScratchEnvironment().env);
  const page = await openPage((await client.link()).url);
  await expectText(page.locator("main"), "No transcripts yet");
  child.kill("SIGSTOP");
  await expectText(page.getByRole("status"), "does not answer").finally(() => child.kill("SIGCONT"));
  await expectText(page.getByRole("status"), /^$/);
});

test("empty views name the next step, a new transcript appears without a reload, and HTML in a name is escaped", async () => {
  const { env } = createScratchEnvironment();
  const { client } = await spawnDaemon(env);
  const page = await openPage((await client.link()).url, { colorScheme: "dark" });
  for (const [view, advice] of Object.entries({
    Explore: "reckon health",
    Optimize: "No change has been applied",
    Tuning: "reckon run",
    Estimates: "Replay my history",
    Running: "reckon meter start",
  })) {
    await page.clickLink(view);
    await expectText(page.locator("main"), advice);
  }
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe("rgb(21, 23, 26)");

  const html = '<img src=x onerror="document.title=1"><b>bold';
  const cwd = `/srv/${html}`;
  const session = new ClaudeSession(env, Date.now, { cwd }).fill(84_000);
  await expectText(page.getSection("Sessions"), /84k/);
  const { taskId } = await client.route({ cwd, lane: html, label: html, sessions: [session.id] });
  await client.start(taskId, { sessionId: session.id });
  session.turn({ read: 84_000, write: 7000 });
  await expectText(page.getSection("Tasks"), `${taskId} ${html}`);
  await expectText(page.getSection("Sessions"), /91k/);
  await client.finish(taskId);
  await client.mark({ text: html });
  for (const path of ["explore", "", "estimates", `task/${taskId}`]) {
    await page.loadView(path);
    await expectText(page.locator("main"), html);
    expect(await page.locator("main img, main bdi b").count()).toBe(0);
  }
});

test("a used sign-in link, a cross-origin POST and a cross-origin frame are rejected", async () => {
  const { env } = createScratchEnvironment();
  const { client, url: origin } = await spawnDaemon(env);
  const { url } = await client.link();
  const page = await openPage(url);
  await expectText(page.locator("main"), "No transcripts yet");
  await page.reload();
  await expectText(page.locator("main"), "No transcripts yet");
  expect(await page.context().cookies()).toEqual([]);
  await expectText((await openPage(url)).locator("main"), /not signed in/);

  const site = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end(`<iframe src="${origin}"></iframe>`),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => site.close().closeAllConnections());
  const crossOriginPage = await browser.newPage();
  onTestFinished(() => crossOriginPage.close());
  await crossOriginPage.goto(`http://127.0.0.1:${site.address().port}`);
  const forgedRequest = { method: "POST", mode: "no-cors", credentials: "include", body: '{"text":"forged"}' };
  await crossOriginPage.evaluate(
    ([target, request]) => fetch(target, request).catch(() => {}),
    [`${origin}/marks`, forgedRequest],
  );
  expect((await client.report("regimes")).changes).toEqual([]);
  expect(await crossOriginPage.frames()[1].content()).not.toContain("app.js");
});
