import type { Endpoint } from "../../../proto/endpoint-paths.ts";
import type { Input, Output } from "../../../proto/endpoints.ts";
/** `id` is the `:id` of the endpoint's path, or the id of a route attempt. */
export type Handlers = { [E in Endpoint]: (input: Input<E>, id: string) => Output<E> | Promise<Output<E>> };

/** What only the daemon's HTTP server can answer. */
export interface ServerInfo {
  /** The TCP address; null until the server listens. */
  getUrl(): string | null;
  getWatchError(): string | null;
  createSignInUrl(): string;
}
