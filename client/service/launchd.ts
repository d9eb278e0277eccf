import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Env, getHomePaths, getUserHome } from "../../proto/home.ts";
import { readAndFillTemplate, runServiceManagerCommand, type ServiceManager } from "./init-system.ts";

const LABEL = "dev.reckon.daemon";
/** Longer than the 20 seconds that launchd allows between SIGTERM and SIGKILL by default. */
const RETRY_TIMEOUT_MS = 25_000;
const RETRY_INTERVAL_MS = 250;
/** EIO and EALREADY, which `bootstrap` returns while launchd is still releasing the label. */
const TRANSIENT_ERROR_PATTERN = /Bootstrap failed: (5|37):/;
const START_LIMIT_BURST = 5;
const START_LIMIT_INTERVAL_SECONDS = 300;

/**
 * launchd has no start limit, but does not restart a job that exits with 0. A shell counts the starts, because Node
 * itself may be missing. Arguments: the counter's file, then the command.
 */
const START_LIMIT_SCRIPT = [
  "file=$1; shift; now=$(date +%s); since=0; count=0",
  '[ -r "$file" ] && read -r since count < "$file"',
  `if ! [ "$since" -le "$now" ] || [ "$since" -le $((now - ${START_LIMIT_INTERVAL_SECONDS})) ]; then since=$now; count=0; fi`,
  `if [ "$count" -ge ${START_LIMIT_BURST} ]; then`,
  `  echo 'reckon: not restarting after ${START_LIMIT_BURST} starts in ${START_LIMIT_INTERVAL_SECONDS} seconds; run "reckon service status"' >&2`,
  "  exit 0",
  "fi",
  'echo "$since $((count + 1))" > "$file"',
  'exec "$@"',
].join("\n");

const toPlistString = (text: string) =>
  `<string>${text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)}</string>`;

const formatPlistEntries = (entries: [key: string, value: string][], indent: string) =>
  entries.map(([key, value]) => `${indent}<key>${key}</key>\n${indent}${toPlistString(value)}`).join("\n");

export function createLaunchdManager(env: Env, retryTimeoutMs = RETRY_TIMEOUT_MS): ServiceManager {
  const file = join(getUserHome(env), "Library/LaunchAgents", `${LABEL}.plist`);
  const domain = `gui/${process.getuid?.()}`;
  const { directory, log } = getHomePaths(env);
  // Separate from `log`, which the daemon rotates while launchd holds this file open.
  const errorLog = join(directory, "reckon.stderr.log");
  const startCountFile = join(directory, "start-count");
  const runLaunchctlPrint = () => spawnSync("launchctl", ["print", `${domain}/${LABEL}`], { encoding: "utf8" });
  const isLoaded = () => runLaunchctlPrint().status === 0;

  /** `bootout` may return, with or without an error, before the job is unloaded. */
  async function unloadService(): Promise<void> {
    if (!isLoaded()) return;
    const { stderr } = spawnSync("launchctl", ["bootout", domain, file], { encoding: "utf8" });
    for (const deadline = performance.now() + retryTimeoutMs; isLoaded(); await sleep(RETRY_INTERVAL_MS)) {
      if (performance.now() < deadline) continue;
      throw new Error(`${LABEL} is still loaded ${retryTimeoutMs} ms after "launchctl bootout". ${stderr}`.trim());
    }
  }

  async function loadService(): Promise<void> {
    for (const deadline = performance.now() + retryTimeoutMs; ; await sleep(RETRY_INTERVAL_MS)) {
      try {
        return runServiceManagerCommand("launchctl", "bootstrap", domain, file);
      } catch (error) {
        if (!TRANSIENT_ERROR_PATTERN.test(String(error)) || performance.now() >= deadline) throw error;
      }
    }
  }

  return {
    file,
    render: ({ command, environment }) =>
      readAndFillTemplate(`launchd/${LABEL}.plist`, {
        // launchd does not rotate standard output, so log to a file.
        COMMAND: ["/bin/sh", "-c", START_LIMIT_SCRIPT, "reckon", startCountFile, ...command, "--log-file", log]
          .map((word) => `    ${toPlistString(word)}`)
          .join("\n"),
        ENVIRONMENT: formatPlistEntries(environment, "    "),
        OPTIONS: formatPlistEntries(
          [
            // Hooks and routing calls block on the daemon. The other types throttle it, as it has no XPC activity.
            ["ProcessType", "Interactive"],
            ["StandardErrorPath", errorLog],
          ],
          "  ",
        ),
      }),
    parseCommand(definition) {
      const elements = /<key>ProgramArguments<\/key>\s*<array>(.*?)<\/array>/s.exec(definition)?.[1] ?? "";
      return Array.from(elements.matchAll(/<string>(.*?)<\/string>/gs), ([, text = ""]) =>
        text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code))),
      );
    },
    async start() {
      await unloadService();
      // launchd opens StandardErrorPath before the daemon can create its directory.
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      writeFileSync(errorLog, "", { mode: 0o600 });
      rmSync(startCountFile, { force: true });
      await loadService();
    },
    async remove() {
      await unloadService();
      rmSync(file);
      rmSync(startCountFile, { force: true });
    },
    isRunning: () => /\bstate = running/.test(runLaunchctlPrint().stdout ?? ""),
    logCommand(lines, follow) {
      // A start that fails early writes only `errorLog`.
      const files = follow ? ["-F", log, errorLog] : [log, errorLog].filter(existsSync);
      return ["tail", "-n", String(lines), ...(files.length > 0 ? files : [log])];
    },
  };
}
