import { ATTEMPT_HEADER, type Endpoint, EVENTS_PATH, endpointPaths } from "../../proto/endpoint-paths.ts";
import type { Input, Output, Transport } from "../../proto/endpoints.ts";
import { describeDeniedSocket, isAccessError, isErrorCode, ReckonError } from "../../proto/error.ts";
import type { EventQuery } from "../../proto/event.ts";

/** Sends one HTTP request to the daemon. */
export type HttpExchange = (request: {
  method: string;
  path: string;
  headers: Record<string, string>;
  body: string | undefined;
  signal: AbortSignal;
}) => Promise<{ statusCode: number; body: AsyncIterable<Uint8Array> }>;

export interface Connection {
  sendHttpRequest: HttpExchange;
  /** The socket or URL, for messages. */
  address: string;
  routeTimeoutMs: number;
  timeoutMs: number;
}

/** Turns calls into HTTP requests, and their failures into errors that say what to do. */
export class HttpTransport {
  readonly #connection: Connection;
  readonly #withdrawals = new Set<Promise<unknown>>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  readonly call: Transport = async (endpoint, input, id) => {
    const { routeTimeoutMs, timeoutMs } = this.#connection;
    if (endpoint !== "route") return this.#sendRequest(endpoint, input, id, timeoutMs);
    const attempt = crypto.randomUUID();
    try {
      return await this.#sendRequest(endpoint, input, attempt, routeTimeoutMs);
    } catch (error) {
      // The answer may already have been sent, so closing the connection does not release its lease.
      if (error instanceof ReckonError && error.status > 500) this.#withdrawAttempt(attempt);
      throw error;
    }
  };

  /** The bytes of the event stream. */
  async openEventStream(
    query: EventQuery,
    after: number | undefined,
    signal: AbortSignal,
  ): Promise<AsyncIterable<Uint8Array>> {
    const path = EVENTS_PATH + buildQueryString(query);
    const headers: Record<string, string> = after === undefined ? {} : { "last-event-id": String(after) };
    const { statusCode, body } = await this.#connection.sendHttpRequest({
      method: "GET",
      path,
      headers,
      body: undefined,
      signal,
    });
    if (statusCode !== 200) throw toReckonError(JSON.parse(await readText(body)));
    return body;
  }

  /** Resolves once every route that timed out has been withdrawn. */
  async waitForWithdrawals(): Promise<void> {
    await Promise.all(this.#withdrawals);
  }

  #withdrawAttempt(attempt: string): void {
    const sent = this.#sendRequest("withdraw", {}, attempt, this.#connection.routeTimeoutMs)
      .catch(() => {})
      .finally(() => this.#withdrawals.delete(sent));
    this.#withdrawals.add(sent);
  }

  async #sendRequest<E extends Endpoint>(endpoint: E, input: Input<E>, id = "", timeoutMs: number): Promise<Output<E>> {
    const { sendHttpRequest, address } = this.#connection;
    const [method, pattern] = endpointPaths[endpoint];
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const response = await sendHttpRequest({
        method,
        path: pattern.replace(":id", () => encodeURIComponent(id)) + (method === "GET" ? buildQueryString(input) : ""),
        headers: { "content-type": "application/json", ...(endpoint === "route" && { [ATTEMPT_HEADER]: id }) },
        body: method === "GET" || method === "DELETE" ? undefined : JSON.stringify(input),
        signal,
      });
      const body = JSON.parse(await readText(response.body));
      if (response.statusCode < 300) return body;
      throw toReckonError(body);
    } catch (cause) {
      if (cause instanceof ReckonError) throw cause;
      if (signal.aborted) throw new ReckonError("timeout", `reckon did not answer within ${timeoutMs} ms`, { cause });
      if (isAccessError(cause)) throw new ReckonError("unreachable", describeDeniedSocket(address), { cause });
      throw new ReckonError("unreachable", `no daemon answers at ${address}; start one with "reckon serve"`, { cause });
    }
  }
}

/** The dashboard shares this file, so it uses no Node API. */
async function readText(body: AsyncIterable<Uint8Array>): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  for await (const bytes of body) text += decoder.decode(bytes, { stream: true });
  return text;
}

function buildQueryString(input: object): string {
  const fields = Object.entries(input).filter(([, value]) => value !== undefined);
  return fields.length > 0 ? `?${new URLSearchParams(fields)}` : "";
}

const toReckonError = ({ code, message }: { code: unknown; message: unknown }) =>
  new ReckonError(isErrorCode(code) ? code : "internal", String(message));
