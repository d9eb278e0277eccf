import { existsSync, readFileSync, statSync } from "node:fs";
import { verifyStore } from "../../../../daemon/index.ts";
import { describeDeniedSocket } from "../../../../proto/error.ts";
import { formatCount, formatSetPriceHint, sanitizeText } from "../../../../proto/format.ts";
import type { Health, SilentTranscripts } from "../../../../proto/health.ts";
import { type Env, getHomePaths } from "../../../../proto/home.ts";
import { assertSocketPathLength, probeSocket } from "../../../../proto/socket.ts";
import type { TeamStatus } from "../../../../proto/team.ts";
import type { Usage } from "../../../../proto/usage.ts";
import { createServiceManager, getServiceStatus, renderServiceDefinition } from "../../../service/service.ts";
import { listDifferingDirectoryVariables } from "../../agent-directories.ts";
import { connectToDaemonOrStore } from "../../connect.ts";
import { getErrorMessage } from "../../output/text.ts";
import { describeInactiveHooks, START_DAEMON_HINT } from "../settings/inactive-hooks.ts";
import { describeSyncLag } from "../team/render.ts";

export interface Check {
  name: string;
  /** `note` is informational; `problem` needs action. */
  status: "ok" | "note" | "problem";
  found: string;
  remedy: string | null;
}

const createOkResult = (name: string, found: string): Check => ({ name, status: "ok", found, remedy: null });
const createWarningResult = (name: string, found: string, remedy: string): Check => ({
  name,
  status: "note",
  found,
  remedy,
});
const createProblemResult = (name: string, found: string, remedy: string): Check => ({
  name,
  status: "problem",
  found,
  remedy,
});

export async function runDoctorChecks(env: Env): Promise<Check[]> {
  const store = await checkStoreIntegrity(env);
  const checks = [...checkHomePermissions(env), ...(await checkDaemonAndService(env)), store];
  if (store.status === "problem") return checks;
  const { api, waitForImport, close } = await connectToDaemonOrStore({ prefersDaemon: true });
  try {
    await waitForImport();
    const [health, usage, silent] = [await api.health(), await api.usage(), await api.silent()];
    if (health.synthetic)
      return [
        ...checks,
        createWarningResult(
          "demo",
          "this is the demo, whose data is synthetic",
          "Unset RECKON_HOME to check your own.",
        ),
      ];
    const inactiveHooks = await describeInactiveHooks(await api.settings(), env);
    return [
      ...checks,
      ...checkTranscriptDirectories(health),
      checkSettingsErrors(health),
      ...(inactiveHooks ? [createProblemResult("hooks", inactiveHooks, START_DAEMON_HINT)] : []),
      ...checkUsageCompleteness(health, usage, silent),
      ...checkTeamSync(await api.teamStatus()),
    ];
  } finally {
    await close();
  }
}

export const renderDoctorChecks = (checks: Check[]): string =>
  checks
    .flatMap(({ name, status, found, remedy }) => [
      `${status.padEnd(8)} ${name.padEnd(12)} ${found}`,
      ...(remedy ? [`${" ".repeat(22)}${remedy}`] : []),
    ])
    .map(sanitizeText)
    .join("\n");

function checkHomePermissions(env: Env): Check[] {
  const { directory, store, socket, token } = getHomePaths(env);
  const exposed = [directory, store, socket, token].filter((path) => existsSync(path) && statSync(path).mode & 0o077);
  if (exposed.length === 0) return [createOkResult("permissions", `${directory} is accessible only to you`)];
  const buildChmodRemedy = (path: string) => `Run: chmod go= '${path.replaceAll("'", "'\\''")}'`;
  return exposed.map((path) =>
    createProblemResult("permissions", `other users have access to ${path}`, buildChmodRemedy(path)),
  );
}

async function checkDaemonAndService(env: Env): Promise<Check[]> {
  const { socket } = getHomePaths(env);
  try {
    assertSocketPathLength(socket);
  } catch (error) {
    return [createProblemResult("socket", "no daemon can start", getErrorMessage(error))];
  }
  if ((await probeSocket(socket)) === "denied")
    return [createWarningResult("socket", describeDeniedSocket(socket), "Commands still work, on the store itself.")];
  const manager = createServiceManager(env);
  const { installed, running, answering, file } = await getServiceStatus(manager, env);
  const daemon = answering
    ? createOkResult("socket", `a daemon answers on ${socket}`)
    : createWarningResult(
        "socket",
        "no daemon is running",
        'Commands work without one; the API and the plugin hooks need "reckon serve" or the service.',
      );
  if (!installed)
    return [daemon, createWarningResult("service", "not installed", '"reckon service install" starts it at login.')];

  const installCommand = '"reckon service install"';
  if (readFileSync(file, "utf8") !== renderServiceDefinition(manager, env)) {
    const found = `installed for another Node, reckon or environment than this one${running ? "" : ", and not running"}`;
    return [
      daemon,
      (running ? createWarningResult : createProblemResult)(
        "service",
        found,
        `${installCommand} rewrites ${file} for this one.`,
      ),
    ];
  }
  if (running && answering) return [daemon, createOkResult("service", "running")];
  return [
    daemon,
    createProblemResult(
      "service",
      running ? "not answering" : "not running",
      `"reckon service logs" says why; ${installCommand} starts it again.`,
    ),
  ];
}

async function checkStoreIntegrity(env: Env): Promise<Check> {
  const { store } = getHomePaths(env);
  if (!existsSync(store)) return createOkResult("store", "new");
  try {
    return createOkResult("store", `${formatCount(await verifyStore(store), "record")}, all readable`);
  } catch (error) {
    return createProblemResult("store", "cannot be read", getErrorMessage(error));
  }
}

function checkTranscriptDirectories({ folders, transcripts, unreadable, watchError }: Health): Check[] {
  const locationHint = "Point CLAUDE_CONFIG_DIR or CODEX_HOME at the agent's directory, if it is elsewhere.";
  const restartHint = 'Restart the daemon from this shell, or run "reckon service install" here.';
  const unreadableHint = "Make it readable, or repair or remove it; until then its requests are missing.";
  return [
    transcripts > 0
      ? createOkResult(
          "folders",
          `${formatCount(transcripts, "transcript")} in ${folders.filter(existsSync).join(", ")}`,
        )
      : createWarningResult("folders", `no transcripts in ${folders.join(", ")}`, locationHint),
    ...listDifferingDirectoryVariables(folders).map((name) =>
      createProblemResult("folders", `the daemon reads other directories than this shell's ${name}`, restartHint),
    ),
    ...(watchError
      ? [
          createWarningResult(
            "folders",
            `some cannot be watched (${watchError}), so live figures lag`,
            "On Linux, raise fs.inotify.max_user_watches with sysctl. The daemon keeps trying.",
          ),
        ]
      : []),
    ...unreadable.map(({ path, why }) =>
      createProblemResult("folders", `${path} cannot be read (${why})`, unreadableHint),
    ),
  ];
}

function checkSettingsErrors({ settingsErrors, tuningError }: Health): Check {
  if (settingsErrors.length > 0) {
    return createProblemResult(
      "settings",
      settingsErrors.join("; "),
      "Correct settings.json; the last valid settings are used.",
    );
  }
  if (tuningError)
    return createProblemResult(
      "settings",
      `tuning ${tuningError}`,
      "Make RECKON_HOME writable, and free some disk space.",
    );
  return createOkResult("settings", "valid");
}

function checkUsageCompleteness(
  { damagedLines, damaged, unknownFormats: [unknownFormat] }: Health,
  { unpriced }: Usage,
  silentTranscripts: SilentTranscripts,
): Check[] {
  const { checked, silent, latest } = silentTranscripts;
  return [
    unpriced
      ? createWarningResult(
          "prices",
          `none for ${unpriced.models.join(", ")} (${formatCount(unpriced.requests, "request")})`,
          `Their tokens are counted, but not their dollars. ${formatSetPriceHint(unpriced.models)}`,
        )
      : createOkResult("prices", "every model has one"),
    damagedLines > 0
      ? createWarningResult(
          "lines",
          `${formatCount(damagedLines, "damaged line")}, most in ${damaged[0]?.path}`,
          'They are skipped. A crash leaves one or two; for more, upgrade reckon. "reckon health" lists the files.',
        )
      : createOkResult("lines", "none damaged"),
    unknownFormat
      ? createProblemResult(
          "format",
          `${unknownFormat.why}, in ${unknownFormat.path}`,
          "Totals may be too low: upgrade reckon.",
        )
      : silent > 0
        ? (silent * 2 > checked ? createProblemResult : createWarningResult)(
            "format",
            `no usage in ${silent} of ${formatCount(checked, "large, recent transcript")}, such as ${latest[0]?.path}`,
            "If the agent answered in those sessions, its format has changed and totals are too low: upgrade reckon.",
          )
        : createOkResult("format", "every large, recent transcript contains usage"),
  ];
}

function checkTeamSync(status: TeamStatus): Check[] {
  if (!status.configured) return [];
  const lag = describeSyncLag(status);
  if (status.error)
    return [
      createProblemResult("team", `${lag}: ${status.error}`, 'Nothing is lost. Fix that, and run "reckon team sync".'),
    ];
  return [
    status.lagSeconds === 0
      ? createOkResult("team", lag)
      : createWarningResult("team", lag, 'Run "reckon team sync", or leave it to the daemon.'),
  ];
}
