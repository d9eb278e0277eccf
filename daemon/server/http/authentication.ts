import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import type { FastifyInstance } from "fastify";
import { endpointPaths, PAGE_KEY_PATH } from "../../../proto/endpoint-paths.ts";
import { ReckonError } from "../../../proto/error.ts";
import { writeFileAtomically } from "../../base/atomic-write.ts";
import { asObject } from "../../base/json.ts";
import { DASHBOARD_FILES } from "./dashboard.ts";
import type { SignIn } from "./sign-in.ts";

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** The only non-GET endpoints that a dashboard key may call. */
const DASHBOARD_WRITE_PATHS: unknown[] = [
  endpointPaths.apply[1],
  endpointPaths.rollback[1],
  endpointPaths.accept[1],
  endpointPaths.dismiss[1],
];

/** The token stays the same across restarts, so that callers can keep it. */
export function ensureToken(path: string): string {
  const token = (existsSync(path) && readFileSync(path, "utf8").trim()) || null;
  if (token === null) {
    writeFileAtomically(path, randomBytes(32).toString("hex"));
    return ensureToken(path);
  }
  chmodSync(path, 0o600);
  return token;
}

/** Any local user or web page can reach a TCP port. The Host check prevents DNS rebinding. */
export function registerAuthentication(app: FastifyInstance, signIn: SignIn): void {
  const publicPaths = new Set<string | undefined>(DASHBOARD_FILES.keys());
  app.addHook(
    "onRequest",
    async ({ headers: { host = "", origin, authorization }, method, routeOptions: { url } }, reply) => {
      if (!LOOPBACK.test(host)) throw new ReckonError("forbidden", "Host: must be 127.0.0.1 or localhost");
      if (origin !== undefined && origin !== `http://${host}`) {
        throw new ReckonError("forbidden", "Origin: pages from other sites may not call reckon");
      }
      const bearer = readBearerToken(authorization);
      if (publicPaths.has(url) || signIn.isValidToken(bearer)) return;
      const allowsDashboardKey = method === "GET" || DASHBOARD_WRITE_PATHS.includes(url);
      if (url === PAGE_KEY_PATH ? signIn.consumeCodeIfValid(bearer) : allowsDashboardKey && signIn.isValidKey(bearer))
        return;
      reply.header("www-authenticate", "Bearer");
      throw new ReckonError("unauthorized", 'Authorization: send "Bearer <token>", with the token file in RECKON_HOME');
    },
  );
  app.addHook("preHandler", async ({ headers, body, routeOptions: { url } }) => {
    if (url !== endpointPaths.apply[1] || signIn.isValidToken(readBearerToken(headers.authorization))) return;
    if (Object.keys(asObject(body)).join() !== "adviceId")
      throw new ReckonError("forbidden", "adviceId: a dashboard key may apply only one advice, by its id alone");
  });
}

const readBearerToken = (authorization = "") => /^Bearer +(.*)$/i.exec(authorization)?.[1] ?? "";
