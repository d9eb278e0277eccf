import { setTimeout as sleep } from "node:timers/promises";
import { openLocalBackend } from "../../daemon/index.ts";
import { formatCount } from "../../proto/format.ts";
import type { Health, ImportProgress } from "../../proto/health.ts";
import { getHomePaths } from "../../proto/home.ts";
import { probeSocket } from "../../proto/socket.ts";
import { Api } from "../sdk/api.ts";
import { type HttpExchange, HttpTransport } from "../sdk/http.ts";
import { listDifferingDirectoryVariables } from "./agent-directories.ts";

const REQUEST_TIMEOUT_MS = 600_000;

/**
 * Connects to the daemon. If there is none, or it reads other agent directories than this shell names, the command
 * works on the store itself. With `prefersDaemon`, any running daemon is used, and with `isLocal` none.
 */
export async function connectToDaemonOrStore({ prefersDaemon = false, isLocal = false } = {}) {
  const { socket } = getHomePaths(process.env);
  const daemon = !isLocal && (await probeSocket(socket)) === "listening" ? await connectToDaemon(socket) : null;
  const hasDaemon = daemon !== null && (prefersDaemon || usesSameAgentDirectories(await daemon.api.health()));
  const connection = hasDaemon ? { ...daemon, backend: null } : await openLocalConnection();
  return {
    ...connection,
    hasDaemon,
    waitForImport: (since?: number) => connection.waitForImport(since).finally(() => showImportProgress(null)),
  };
}

/** Node's own client, since starting undici takes longer than all the rest of a command. */
async function connectToDaemon(socketPath: string) {
  const { request } = await import("node:http");
  const sendHttpRequest: HttpExchange = ({ body, ...options }) =>
    new Promise((resolve, reject) => {
      request({ ...options, socketPath }, (response) =>
        resolve({ statusCode: response.statusCode ?? 500, body: response }),
      )
        .on("error", reject)
        .end(body);
    });
  const http = new HttpTransport({
    sendHttpRequest,
    address: socketPath,
    timeoutMs: REQUEST_TIMEOUT_MS,
    routeTimeoutMs: REQUEST_TIMEOUT_MS,
  });
  const api = new Api(http.call);
  async function waitForImport(): Promise<void> {
    for (let health = await api.health(); health.status === "importing"; health = await api.health()) {
      showImportProgress(health.import);
      await sleep(50);
    }
  }
  return { api, call: http.call, waitForImport, close: () => http.waitForWithdrawals() };
}

async function openLocalConnection() {
  const backend = await openLocalBackend({ env: process.env });
  const waitForImport = (since?: number) => backend.importTranscripts(showImportProgress, since);
  return {
    api: new Api(backend.call),
    call: backend.call,
    waitForImport,
    close: backend[Symbol.asyncDispose],
    backend,
  };
}

function showImportProgress(progress: ImportProgress | null): void {
  if (!process.stderr.isTTY) return;
  const percent = progress && Math.floor((100 * progress.bytesRead) / progress.bytes);
  process.stderr.write(
    `\r\x1b[K${progress ? `Reading ${formatCount(progress.files, "transcript")}: ${percent}%` : ""}`,
  );
}

const usesSameAgentDirectories = ({ folders, synthetic }: Health) =>
  synthetic || listDifferingDirectoryVariables(folders).length === 0;
