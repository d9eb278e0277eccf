import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DAY } from "../../proto/duration.ts";
import { formatPercent, formatUsd } from "../../proto/format.ts";
import { ClaudeSession } from "../support/agents.ts";
import { writeLongSession } from "../support/long-sessions.ts";
import { runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";
import { expectText, openPage } from "./page.ts";
import { pollValue } from "./polling.ts";

/** Writes `count` sessions from `startAt` on, one millisecond to a line. */
async function writeLongSessions(env, count, startAt, options = {}) {
  let now = startAt;
  const writer = { claude: (sessionOptions) => new ClaudeSession(env, () => ++now, sessionOptions), skip() {} };
  for (let index = 0; index < count; index++) await writeLongSession(writer, { requests: 300 + index, ...options });
}

async function openOverview(sessionCount) {
  const { env } = createScratchEnvironment();
  await writeLongSessions(env, sessionCount, Date.now() - DAY);
  const { client } = await spawnDaemon(env);
  const page = await openPage((await client.link()).url);
  page.on("dialog", (dialog) => dialog.accept());
  await expectText(page.getSection("The best change"), /Compact at \d+k.*~\$\d/s);
  return { env, client, page, file: join(env.CLAUDE_CONFIG_DIR, "settings.json") };
}

test("the best change is applied from the overview and rolled back, and the page's key cannot apply without an adviceId", async () => {
  const { page, file } = await openOverview(1);
  const status = await page.evaluate(async () => {
    const headers = {
      authorization: `Bearer ${sessionStorage.getItem("reckon-key")}`,
      "content-type": "application/json",
    };
    return (await fetch("/optimize/apply", { method: "POST", headers, body: "{}" })).status;
  });
  expect(status).toBe(403);

  await page.getByRole("button", { name: "Apply to Claude Code" }).click();
  await expectText(page.getSection("The best change"), "c1 is on trial");
  expect(readFileSync(file, "utf8")).toContain("autoCompactWindow");
  await page.clickLink("See the trial");
  await page.getByRole("button", { name: "Roll back c1" }).click();
  await expectText(page.locator("article .state"), "rolled back");
  expect(existsSync(file)).toBe(false);
});

test("a rollback that would fail is replaced by its reason, until the agent's settings file is valid again", async () => {
  const { client, page, file } = await openOverview(1);
  await client.apply();
  const appliedText = readFileSync(file, "utf8");
  writeFileSync(file, "{");
  await page.loadView("optimize");
  await expectText(page.getSection("Trials"), /No rollback: .*not valid JSON/);
  expect(await page.getSection("Trials").getByRole("button").count()).toBe(0);
  writeFileSync(file, appliedText);
  await expectText(page.getSection("Trials"), "Roll back c1");
});

test("a finished trial shows the CLI's arms, interval and saving, and the overview shows the saving", async () => {
  const { env, client, page } = await openOverview(20);
  const [{ compactAt }] = (await client.apply()).advice;
  const { requests } = await client.usage();
  await writeLongSessions(env, 20, Date.now(), { compactAt });
  await pollValue(async () => (await client.usage()).requests).toBe(2 * requests);
  await pollValue(async () => (await client.savings()).trials[0].state).toBe("kept");
  const { trials, measuredUsd } = await runCliJson(env, "savings");
  const [{ arms, difference }] = trials;
  await expectText(page.locator(".figures"), `Saved so far\n${formatUsd(measuredUsd)}`);
  await page.clickLink("Optimize");
  await expectText(page.getByRole("row", { name: /^Old/ }), formatUsd(arms.control.usd));
  await expectText(page.getByRole("row", { name: /^New/ }), formatUsd(arms.treated.usd));
  await expectText(page.locator(".interval"), `${formatPercent(difference.low)} to ${formatPercent(difference.high)}`);
});
