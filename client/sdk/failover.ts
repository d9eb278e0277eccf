import type { LocalBackend } from "../../daemon/index.ts";
import { openLocalBackend } from "../../daemon/index.ts";
import type { Transport } from "../../proto/endpoints.ts";
import { ReckonError } from "../../proto/error.ts";
/** Calls the daemon, or else the store in `RECKON_HOME` itself, which it opens on the first call that finds no daemon. */
export function createFailoverTransport(daemon: Transport): { call: Transport } & AsyncDisposable {
  let backend: Promise<LocalBackend> | undefined;
  return {
    call: (endpoint, input, id) =>
      daemon(endpoint, input, id).catch(async (error) => {
        // A route that timed out has been withdrawn, so it is safe to repeat.
        const isDaemonAbsent =
          error instanceof ReckonError &&
          (error.code === "unreachable" || (error.code === "timeout" && endpoint === "route"));
        if (!isDaemonAbsent) throw error;
        backend ??= openLocalBackend({ env: process.env });
        return (await backend.catch(() => Promise.reject(error))).call(endpoint, input, id);
      }),
    [Symbol.asyncDispose]: async () => (await backend?.catch(() => undefined))?.[Symbol.asyncDispose](),
  };
}
