import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { unescape as decodeUrlPart } from "node:querystring";
import type { Client } from "pg";
import { ReckonError } from "../../proto/error.ts";
import { getErrorCode } from "../../proto/error-code.ts";
import type { Env } from "../../proto/home.ts";
import { getHomePaths } from "../../proto/home.ts";
import { asObject } from "../base/json.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 60_000;
const LOCAL_HOST = /^(localhost|127(\.\d+){3}|\[?::1\]?|\/.*|)$/;

/** From the environment, or else from the file that `reckon service install` writes. null if there is none. */
export function readTeamUrl(env: Env): string | null {
  const { teamUrl } = getHomePaths(env);
  return (env.RECKON_TEAM_URL ?? (existsSync(teamUrl) ? readFileSync(teamUrl, "utf8") : "")).trim() || null;
}

/** The certificate of a server on another machine is verified, unless `sslmode` is `disable` or `no-verify`. */
export function parseTeamUrl(text: string): URL {
  const url = URL.parse(text);
  // An unescaped `#`, `?` or `/` in a password would put the rest of it where the host or the database is.
  if (
    !url ||
    !/^postgres(ql)?:$/.test(url.protocol) ||
    url.hash ||
    url.pathname.includes("@") ||
    url.search.includes("@")
  )
    throw new ReckonError(
      "invalid",
      "RECKON_TEAM_URL: expected postgres://user:password@host/database, with special characters percent-encoded",
    );
  const host = url.searchParams.get("host") ?? (decodeUrlPart(url.hostname) || process.env.PGHOST) ?? "";
  const mode = url.searchParams.get("sslmode") ?? (LOCAL_HOST.test(host) ? "disable" : null);
  url.searchParams.set("sslmode", mode === "disable" || mode === "no-verify" ? mode : "verify-full");
  return url;
}

export const formatHostAndDatabase = (url: URL): string => `${url.searchParams.get("host") ?? url.host}${url.pathname}`;

/** Runs `use` on a connection of its own. No error that it throws holds the password. */
export async function withPostgresConnection<Result>(
  url: URL,
  signal: AbortSignal,
  use: (client: Client) => Promise<Result>,
): Promise<Result> {
  const pg: typeof import("pg") = createRequire(import.meta.url)("pg");
  let client: Client | undefined;
  const abort = () => client?.connection.stream.destroy();
  signal.addEventListener("abort", abort);
  try {
    client = new pg.Client({
      ...{ connectionString: url.href, application_name: "reckon", keepAlive: true },
      ...{ connectionTimeoutMillis: CONNECT_TIMEOUT_MS, query_timeout: QUERY_TIMEOUT_MS },
    });
    // The query that is under way fails with the same error.
    client.on("error", () => {});
    await client.connect();
    return await use(client);
  } catch (error) {
    if (error instanceof ReckonError) throw error;
    const passwords = [url.password, decodeUrlPart(url.password), url.searchParams.get("password")];
    const cause = passwords.reduce<string>(
      (text, password) => (password ? text.replaceAll(password, "***") : text),
      String(asObject(error).message || getErrorCode(error)),
    );
    throw new ReckonError("conflict", `the team's database, ${formatHostAndDatabase(url)}: ${cause}`);
  } finally {
    signal.removeEventListener("abort", abort);
    // A server that hangs would never confirm the end.
    void client?.end();
    abort();
  }
}
