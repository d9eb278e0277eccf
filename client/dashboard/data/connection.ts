import { Api } from "../../sdk/api.ts";
import { type HttpExchange, HttpTransport } from "../../sdk/http.ts";
import { getApiKey } from "./sign-in.ts";

// The key is sent in a header, not a cookie, so no other site or port can use it.
const REQUEST_TIMEOUT_MS = 120_000;

const sendHttpRequest: HttpExchange = async ({ path, headers, ...request }) => {
  const authorization = `Bearer ${getApiKey()}`;
  const response = await fetch(path, { ...request, headers: { ...headers, authorization }, cache: "no-store" });
  return { statusCode: response.status, body: readBodyChunks(response) };
};

/** Safari cannot iterate a stream. */
async function* readBodyChunks({ body }: Response): AsyncGenerator<Uint8Array> {
  const reader = body?.getReader();
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) yield chunk.value;
}

export const http = new HttpTransport({
  sendHttpRequest,
  address: location.host,
  timeoutMs: REQUEST_TIMEOUT_MS,
  routeTimeoutMs: REQUEST_TIMEOUT_MS,
});
export const api = new Api(http.call);
