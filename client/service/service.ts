import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import writeFileAtomic from "write-file-atomic";
import { getAgentAdapter } from "../../daemon/index.ts";
import { AGENTS } from "../../proto/constants.ts";
import { ReckonError } from "../../proto/error.ts";
import { type Env, getHomePaths, resolveEnvPaths } from "../../proto/home.ts";
import { assertSocketPathLength, isListening } from "../../proto/socket.ts";
import { listMissingExecutables, resolveCliCommand } from "./executables.ts";
import type { ServiceCommand, ServiceManager } from "./init-system.ts";
import { createLaunchdManager } from "./launchd.ts";
import { createSystemdManager } from "./systemd.ts";

export interface ServiceStatus {
  file: string;
  installed: boolean;
  running: boolean;
  /** A daemon, the service or another, is listening on this RECKON_HOME's socket. */
  answering: boolean;
  /** The paths of Node and reckon that the installed file names, but that cannot be run. */
  missingExecutables: string[];
}

const START_TIMEOUT_MS = 5000;
const INHERITED_VARIABLES = ["RECKON_OFFLINE", "RECKON_PRICES_URL", "RECKON_TEAM_MACHINE", "RECKON_TEAM_USER", "TZ"];

export const createServiceManager = (
  env: Env,
  name = process.platform === "darwin" ? "launchd" : "systemd",
): ServiceManager => (name === "launchd" ? createLaunchdManager(env) : createSystemdManager(env));

/** A service has another working directory and none of the shell's variables, so each path is made absolute. */
function buildServiceCommand(env: Env, port: string | undefined): ServiceCommand {
  const variables: Env = {
    RECKON_HOME: getHomePaths(env).directory,
    ...Object.fromEntries(
      AGENTS.map(getAgentAdapter).flatMap(({ environmentVariables, verbatimVariables }) =>
        environmentVariables.map((name) => [
          name,
          verbatimVariables?.includes(name) ? env[name] : resolveEnvPaths(env[name] ?? "", env).join(),
        ]),
      ),
    ),
    ...Object.fromEntries(INHERITED_VARIABLES.map((name) => [name, env[name]])),
  };
  const { command, environment } = resolveCliCommand(env);
  for (const [name, value] of Object.entries(variables)) if (value) environment.push([name, value]);
  for (const [name, value = ""] of [...environment, ...command.map((word) => ["the path of Node or reckon", word])]) {
    if (/\p{Cc}/u.test(value)) throw new ReckonError("invalid", `${name}: has a line break or a control character`);
  }
  return { command: [...command, "serve", ...(port === undefined ? [] : ["--port", port])], environment };
}

function readInstalledCommand(manager: ServiceManager): string[] {
  return existsSync(manager.file) ? manager.parseCommand(readFileSync(manager.file, "utf8")) : [];
}

/** The service's definition. The port stays as it was installed, unless another is named. */
export function renderServiceDefinition(manager: ServiceManager, env: Env, port?: number): string {
  const installedPort = existsSync(manager.file)
    ? /--port\D+(\d+)/.exec(readFileSync(manager.file, "utf8"))?.[1]
    : undefined;
  return manager.render(buildServiceCommand(env, port?.toString() ?? installedPort));
}

export async function getServiceStatus(manager: ServiceManager, env: Env): Promise<ServiceStatus> {
  const installed = existsSync(manager.file);
  const running = installed && manager.isRunning();
  const answering = await isListening(getHomePaths(env).socket);
  const missingExecutables = listMissingExecutables(readInstalledCommand(manager));
  return { file: manager.file, installed, running, answering, missingExecutables };
}

/** Resolves once the service answers. */
export async function installAndStartService(manager: ServiceManager, env: Env, port?: number): Promise<void> {
  const { socket } = getHomePaths(env);
  assertSocketPathLength(socket);
  const definition = renderServiceDefinition(manager, env, port);
  const { installed, running, answering } = await getServiceStatus(manager, env);
  if (answering && !running)
    throw new Error(`A daemon that is not the service is running on ${socket}. Stop it first.`);
  if (env.RECKON_TEAM_URL) {
    // It holds a password, and other users can read a service's environment from its manager.
    const { directory, teamUrl } = getHomePaths(env);
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(teamUrl, `${env.RECKON_TEAM_URL}\n`, { mode: 0o600 });
  }
  mkdirSync(dirname(manager.file), { recursive: true });
  writeFileAtomic.sync(manager.file, definition, { mode: 0o600 });
  try {
    await manager.start();
  } catch (error) {
    if (!installed) rmSync(manager.file);
    throw error;
  }
  for (const started = performance.now(); !(await isListening(socket)); await sleep(50)) {
    if (performance.now() - started > START_TIMEOUT_MS) {
      throw new Error('The service is installed, but does not answer. "reckon service logs" says why.');
    }
  }
}
