import { readFileSync } from "node:fs";
import { Pool } from "undici";
import type { ReckonEvent } from "../../proto/event.ts";
import { getHomePaths } from "../../proto/home.ts";
import { Api } from "./api.ts";
import { type EventOptions, streamEvents } from "./events.ts";
import { type HttpExchange, HttpTransport } from "./http.ts";
import type { RunTaskOptions, RunTaskResult } from "./run-task-types.ts";

export interface ReckonOptions {
  /** The daemon's socket. By default, the one in `RECKON_HOME`. */
  socket?: string;
  /** Use TCP instead, such as `http://127.0.0.1:7465`. */
  url?: string;
  /** For TCP. By default it is read from `RECKON_HOME`. */
  token?: string;
  /** The timeout of a route, which is short because a route delays a dispatch. 1,000 by default. */
  routeTimeoutMs?: number;
  /** How long any other call may take. 10,000 by default. */
  timeoutMs?: number;
}

/** A client of the running daemon. It connects on first use, and does not keep a process alive. */
export class Reckon extends Api {
  readonly #http: HttpTransport;
  readonly #pool: Pool;
  /** The daemon is that of this process's `RECKON_HOME`, so its store can stand in for it. */
  readonly #isLocal: boolean;
  readonly #closed = new AbortController();

  constructor({
    socket,
    url,
    token,
    timeoutMs = 10_000,
    routeTimeoutMs = Math.min(1000, timeoutMs),
  }: ReckonOptions = {}) {
    const home = getHomePaths(process.env);
    const socketPath = socket ?? home.socket;
    const pool =
      url === undefined ? new Pool("http://localhost", { connect: { socketPath } }) : new Pool(new URL(url).origin);
    const sendHttpRequest: HttpExchange = (request) => {
      if (url === undefined) return pool.request(request);
      const authorization = `Bearer ${(token ?? readFileSync(home.token, "utf8")).trim()}`;
      return pool.request({ ...request, headers: { ...request.headers, authorization } });
    };
    const http = new HttpTransport({ sendHttpRequest, address: url ?? socketPath, routeTimeoutMs, timeoutMs });
    super(http.call);
    this.#http = http;
    this.#pool = pool;
    this.#isLocal = url === undefined && socketPath === home.socket;
  }

  /** Routes a task, runs its agent within its budget, and measures it. The task runs even if the daemon is down. */
  async runTask(options: RunTaskOptions): Promise<RunTaskResult> {
    const [{ runTask }, { createFailoverTransport }] = await Promise.all([
      import("./run-task.ts"),
      import("./failover.ts"),
    ]);
    if (!this.#isLocal) return runTask(this, options);
    await using transport = createFailoverTransport(this.#http.call);
    return await runTask(new Api(transport.call), options);
  }

  /** Task, advice and ping events as they happen. It reconnects after a daemon restart, and loses no event. */
  events({ signal, ...options }: EventOptions = {}): AsyncGenerator<ReckonEvent, void> {
    const ended = AbortSignal.any([this.#closed.signal, ...(signal ? [signal] : [])]);
    return streamEvents(this.#http, { ...options, since: new Date(), signal: ended });
  }

  /** Closes the connections, once any route that timed out has been withdrawn. */
  async close(): Promise<void> {
    this.#closed.abort();
    await this.#http.waitForWithdrawals();
    await this.#pool.destroy();
  }
}
