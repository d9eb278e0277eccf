import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../../daemon/base/statistics.ts";
import { launchChromium } from "../support/browser.ts";
import { createBenchEnvironment, waitUntilReady, withDaemon } from "./harness.ts";

const ROUND_COUNT = 5;
/** Time for the browser to end one renderer process and start another, outside the measured interval. */
const TAB_SETTLE_MS = 1500;

/** Runs in the page before its scripts. Records times since navigation on DOM mutations, so that nothing polls. */
function recordLoadTimes() {
  const waitForElement = (selector) =>
    new Promise((resolve) =>
      new MutationObserver((_, observer) => {
        if (!document.querySelector(selector)) return;
        observer.disconnect();
        // A task that is queued in an animation frame runs after that frame's paint.
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      }).observe(document, { childList: true, subtree: true }),
    );
  const drawn = [".figures .measured", "table", '[aria-label="The best change"] :is(.card, .empty)'];
  globalThis.loadTimes = Promise.all(drawn.map(waitForElement)).then(([figuresMs, tableMs, adviceMs]) => {
    const firstQuery = performance.getEntriesByType("resource").find(({ name }) => name.includes("/usage"));
    return { queryMs: firstQuery.startTime, figuresMs, tableMs, adviceMs };
  });
}

/** Runs in the page. `drawnMs` ends when nothing in the view is loading, and `freshMs` when no cached data is left. */
async function timeViewChange(hash) {
  const waitForFrame = () => new Promise(requestAnimationFrame);
  const getText = () => document.querySelector("main").textContent;
  const [previousText, startedAt] = [getText(), performance.now()];
  location.hash = hash;
  do await waitForFrame();
  while (getText() === previousText || getText().includes("Loading…"));
  const drawnMs = performance.now() - startedAt;
  while (document.querySelector('main [aria-busy="true"]')) await waitForFrame();
  return { drawnMs, freshMs: performance.now() - startedAt };
}

export async function benchmarkDashboard({ directory, report }) {
  function reportSamples(name, samples, field) {
    const times = samples.map((sample) => sample[field]);
    report(`${name}, first and median`, `${Math.round(times[0])} ms, ${Math.round(median(times))} ms`);
  }
  const browser = await launchChromium();
  await withDaemon(createBenchEnvironment(directory), async (call) => {
    await waitUntilReady(call);
    let tab = null;
    const loads = [];
    for (let round = 0; round < ROUND_COUNT; round++) {
      await tab?.close();
      tab = await browser.newPage();
      await tab.addInitScript(recordLoadTimes);
      await sleep(TAB_SETTLE_MS);
      await tab.goto((await call("POST", "/links", {})).url, { waitUntil: "commit" });
      loads.push(await tab.evaluate(() => globalThis.loadTimes));
    }
    reportSamples("a new dashboard tab sends its first query", loads, "queryMs");
    reportSamples("it draws the headline figures", loads, "figuresMs");
    reportSamples("it draws the chart and the sessions", loads, "tableMs");
    reportSamples("it draws the advice", loads, "adviceMs");

    const { groups } = await call("GET", "/usage?by=session");
    for (const view of ["", "explore", `session/${groups[0].key}`, "optimize", "running", "estimates", "tuning"]) {
      const changes = [];
      for (let round = 0; round < ROUND_COUNT; round++) {
        await tab.evaluate(timeViewChange, "#/none");
        await sleep(500);
        changes.push(await tab.evaluate(timeViewChange, `#/${view}`));
      }
      const name = `its ${view.split("/")[0] || "overview"} view`;
      const hasAdvice = view === "" || view === "optimize";
      reportSamples(hasAdvice ? `${name} with cached advice` : name, changes, "drawnMs");
      if (view === "optimize") reportSamples(`${name} with fresh advice`, changes, "freshMs");
    }
  }).finally(() => browser.close());
}
