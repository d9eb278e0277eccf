import { spawn } from "node:child_process";
import { once } from "node:events";
import { startDaemon } from "../../../../daemon/index.ts";
import { DEFAULT_PORT } from "../../../../proto/constants.ts";
import { formatCount, formatRatio, sanitizeText } from "../../../../proto/format.ts";
import { getHomePaths } from "../../../../proto/home.ts";
import { isListening } from "../../../../proto/socket.ts";
import { connectToDaemonOrStore } from "../../connect.ts";
import { createInterruptSignal } from "../../interrupt-signal.ts";
import { formatJson, formatNameValueLines, joinParagraphs } from "../../output/text.ts";

interface Options {
  json?: boolean;
  browser: boolean;
  port?: number;
  exit?: boolean;
}

export async function openOrServeDashboard({ json, browser, port }: Options): Promise<void> {
  const hasDaemon = await isListening(getHomePaths(process.env).socket);
  const interrupted = hasDaemon ? null : once(createInterruptSignal(), "abort");
  const daemon = hasDaemon ? null : await startTemporaryDaemon(port);
  try {
    const { api, close } = await connectToDaemonOrStore({ prefersDaemon: true });
    const { url } = await api.link().finally(close);
    console.log(json ? formatJson({ url }) : `${url}\nThe link works once, for ten minutes.`);
    if (browser && !json) openBrowser(url);
    if (!daemon) return;
    console.error("reckon: no daemon was running, so this command serves the dashboard until Ctrl-C");
    await interrupted;
  } finally {
    await daemon?.[Symbol.asyncDispose]();
  }
}

async function startTemporaryDaemon(port: number | undefined) {
  process.umask(0o077);
  const startDaemonOnPort = (listenPort: number) =>
    startDaemon({ env: process.env, port: listenPort, logTarget: "none" });
  return port === undefined
    ? startDaemonOnPort(DEFAULT_PORT).catch(() => startDaemonOnPort(0))
    : startDaemonOnPort(port);
}

export async function runDemo({ json, browser, port = 0, exit }: Options): Promise<void> {
  const interrupt = createInterruptSignal();
  const { withDemoDaemon } = await import("../../../demo/demo.ts");
  await withDemoDaemon(port, async ({ env, api, runOrchestrators }) => {
    const [{ tasks }, { windows }, changes] = await Promise.all([
      api.tasks({ limit: 1000 }),
      api.calibration(),
      api.changes(),
    ]);
    const url = exit ? null : (await api.link()).url;
    const ratios = windows.flatMap(({ lane, route, ratio }) =>
      lane === null && ratio !== null ? `${route} ${formatRatio(ratio)}` : [],
    );
    const summary = joinParagraphs(
      "SYNTHETIC DEMO: four weeks of generated transcripts, in a temporary directory. No real data is read or written.",
      formatNameValueLines([
        [
          "routed",
          `${formatCount(tasks.length, "task")}, ${tasks.filter(({ route }) => route === "append").length} of them appended`,
        ],
        ["the last", `${tasks[0]?.route}: ${tasks[0]?.reason}`],
        ["calibration", `measured over raw: ${ratios.join(", ")}`],
      ]),
      changes.changes
        .toReversed()
        .flatMap(({ log }) => log.map(sanitizeText))
        .join("\n"),
      url &&
        `Dashboard: ${url}\nCommands:  RECKON_HOME=${sanitizeText(env.RECKON_HOME)} reckon report\nCtrl-C ends the demo, and removes its directory.`,
    );
    console.log(
      json
        ? formatJson({ synthetic: true, url, home: env.RECKON_HOME, tasks: tasks.length, changes: changes.changes })
        : summary,
    );
    if (url === null) return;
    if (browser && !json) openBrowser(url);
    await runOrchestrators(interrupt);
  });
}

/** A failure is ignored: the link has been printed. */
function openBrowser(url: string): void {
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
