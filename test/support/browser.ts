import { existsSync } from "node:fs";
import { chromium } from "playwright-core";

/** Puppeteer's defaults already turn off updates, telemetry and remote settings. */
const FIREFOX_OFFLINE_PREFERENCES = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "dom.push.connection.enabled": false,
  "browser.region.network.url": "",
};

/** The path in the environment variable `variableName`, or else the first of `names` on the PATH. */
function findExecutable(variableName, names) {
  const onPath = process.env.PATH.split(":").flatMap((directory) => names.map((name) => `${directory}/${name}`));
  const path = process.env[variableName] ?? onPath.find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on the PATH; install it, or set ${variableName}`);
  return path;
}

export const launchChromium = () =>
  chromium.launch({ executablePath: findExecutable("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]) });

/** Playwright needs its own patched Firefox, so Puppeteer drives the system's, over WebDriver BiDi. */
export async function launchFirefox() {
  const { launch } = await import("puppeteer-core");
  return launch({
    browser: "firefox",
    executablePath: findExecutable("FIREFOX", ["firefox-esr", "firefox"]),
    extraPrefsFirefox: FIREFOX_OFFLINE_PREFERENCES,
    timeout: 90_000,
  });
}
