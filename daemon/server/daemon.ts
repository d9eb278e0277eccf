import { chmodSync, lstatSync, rmSync } from "node:fs";
import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { getErrorCode } from "../../proto/error-code.ts";
import type { Env } from "../../proto/home.ts";
import { getHomePaths } from "../../proto/home.ts";
import { assertSocketPathLength, isListening } from "../../proto/socket.ts";
import type { Application } from "../app/application.ts";
import { createApplication } from "../app/application.ts";
import { createDispatcher } from "../app/dispatcher.ts";
import type { ServerInfo } from "../app/handlers/types.ts";
import { ScanPool } from "../app/scans/scan-pool.ts";
import { systemClock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import { createPriceRefresher } from "../pricing/refresh.ts";
import { isHistorySmall } from "../reports/usage-query.ts";
import { toStorageError } from "../store/integrity.ts";
import { ensureToken } from "./http/authentication.ts";
import { Metrics } from "./http/metrics.ts";
import { createHttpServer } from "./http/server.ts";
import { SignIn } from "./http/sign-in.ts";
import type { LogTarget } from "./logger.ts";
import { createLogger } from "./logger.ts";
import { startScheduler } from "./scheduler.ts";
import { startTeamSync } from "./team-sync.ts";
import { TranscriptWatcher } from "./watcher.ts";

export interface DaemonOptions {
  env: Env;
  port: number;
  logTarget: LogTarget;
}

export interface Daemon extends AsyncDisposable {
  /** Resolves when the transcripts that existed at the start have been read. */
  imported: Promise<void>;
  /** Resolves if the socket disappears, as when RECKON_HOME is deleted. The daemon must then be stopped. */
  orphaned: Promise<Error>;
  log: Log;
}

const DRAIN_TIMEOUT_MS = 1000;
const SOCKET_CHECK_INTERVAL_MS = 2000;

/** Starts every component, or none. Routes are answered at once, while the import runs in the background. */
export async function startDaemon({ env, port, logTarget }: DaemonOptions): Promise<Daemon> {
  const log = createLogger(logTarget);
  try {
    const { resources, imported, orphaned } = await startDaemonComponents(env, port, log);
    const stop = () => resources.disposeAsync().catch((err) => log.error({ err }, "a component failed to stop"));
    return { imported, orphaned, log, [Symbol.asyncDispose]: stop };
  } catch (cause) {
    const error = toStorageError(cause, getHomePaths(env).store);
    // Under a service manager, nobody sees standard error.
    if (typeof logTarget === "object" && Error.isError(error)) log.error(error.message);
    throw error;
  }
}

async function startDaemonComponents(env: Env, port: number, log: Logger) {
  const home = getHomePaths(env);
  assertSocketPathLength(home.socket);
  const alreadyRunning = new Error(`A daemon is already running on ${home.socket}.`);
  const staleSocketId = getFileIdentity(home.socket);
  if (await isListening(home.socket)) throw alreadyRunning;

  await using resources = new AsyncDisposableStack();
  const scanPool = new ScanPool(env);
  const application = resources.use(createApplication({ env, isDaemon: true, scanPool, log }));
  // It stops before the application, which would otherwise wait for a long scan.
  resources.use(scanPool);
  const { store, settings, tailer } = application;
  settings.createFileIfMissing();
  await application.taskMonitor.runPeriodicTaskWork();

  const watcher = new TranscriptWatcher(tailer, application.finder, systemClock, log);
  let url: string | null = null;
  const signIn = new SignIn(ensureToken(home.token));
  const serverInfo: ServerInfo = {
    getUrl: () => url,
    getWatchError: () => watcher.getError(),
    createSignInUrl: () => `${url}/#code=${signIn.createCode()}`,
  };
  const httpOptions = { log, signIn, serverInfo, metrics: new Metrics(application) };
  const socketServer = createHttpServer(application, { ...httpOptions, requiresAuthentication: false });
  const tcpServer = createHttpServer(application, { ...httpOptions, requiresAuthentication: true });
  resources.defer(async () => void (await Promise.all([drainServer(socketServer), drainServer(tcpServer)])));

  url = await tcpServer.listen({ host: "127.0.0.1", port }).catch((error) => {
    if (getErrorCode(error) !== "EADDRINUSE") throw error;
    throw new Error(`Port ${port} is in use. Choose another with --port; 0 picks a free one.`);
  });
  // If two daemons start at once, the write lock keeps either from removing the other's new socket.
  store.transaction(() => {
    if (staleSocketId && staleSocketId === getFileIdentity(home.socket)) rmSync(home.socket);
  });
  await socketServer.listen({ path: home.socket }).catch((error) => {
    throw getErrorCode(error) === "EADDRINUSE" ? alreadyRunning : error;
  });
  chmodSync(home.socket, 0o600);

  application.events.on("sessionLeased", (paths) => watcher.watchPaths(paths));
  const priceRefresher = createPriceRefresher(application.prices, home.prices, env, systemClock, log);
  const scheduler = startScheduler(
    application,
    () => priceRefresher.runIfDue().then(application.repriceTasksIfNeeded),
    log,
  );
  for (const { server } of [socketServer, tcpServer]) server.on("request", scheduler.recordHttpRequest);
  resources.defer(scheduler.stop);
  resources.use(startTeamSync(application, log));
  resources.defer(priceRefresher.stop);
  resources.defer(() => watcher.stop());

  const imported = watcher.start().then(() => {
    log.info({ transcripts: store.cursors.count() }, "ready");
    warmUpUsageQueries(application, log);
  });
  resources.defer(() => tailer.stop().then(() => imported));
  const { promise: orphaned, resolve: onOrphaned } = Promise.withResolvers<Error>();
  const socketInode = lstatSync(home.socket).ino;
  resources.use(
    setInterval(() => {
      if (lstatSync(home.socket, { throwIfNoEntry: false })?.ino === socketInode) return;
      onOrphaned(
        new Error(`${home.socket} was removed or replaced, so no command can reach this daemon. Start it again.`),
      );
    }, SOCKET_CHECK_INTERVAL_MS).unref(),
  );
  return { resources: resources.move(), imported, orphaned };
}

function getFileIdentity(path: string): string | undefined {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.ctimeNs}`;
}

/** Completes the responses in progress, but does not wait for a client that is slow to read one. */
async function drainServer(server: FastifyInstance): Promise<void> {
  using _timer = setTimeout(() => server.server.closeAllConnections(), DRAIN_TIMEOUT_MS);
  await server.close();
}

/** The first query takes four times as long as later ones, since it compiles code and loads sums and time zones. */
function warmUpUsageQueries(application: Application, log: Log): void {
  if (!isHistorySmall(application.getContext())) return;
  const dispatch = createDispatcher(application);
  for (const query of [{ by: "day,project", timeZone: "UTC" }, {}])
    dispatch("usage", query).catch((err) => log.error({ err }, "a query failed"));
}
