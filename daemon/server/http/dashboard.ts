import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { FastifyInstance } from "fastify";
import { PAGE_KEY_PATH } from "../../../proto/endpoint-paths.ts";
import { packageDirectory } from "../../../proto/version.ts";
import type { SignIn } from "./sign-in.ts";

export const DASHBOARD_FILES = new Map([
  ["/", ["index.html", "text/html"]],
  ["/app.js", ["app.js", "text/javascript"]],
  ["/app.css", ["app.css", "text/css"]],
] as const);

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-cache",
};

/** Serves the dashboard's static files, and the endpoint that issues its key. */
export function registerDashboard(app: FastifyInstance, signIn: SignIn): void {
  for (const [path, [name, type]] of DASHBOARD_FILES) {
    app.get(path, async (_request, reply) =>
      reply
        .headers(HEADERS)
        .type(`${type}; charset=utf-8`)
        .send(await readFile(join(packageDirectory, "dist/dashboard", name))),
    );
  }
  app.post(PAGE_KEY_PATH, async () => ({ key: signIn.createKey() }));
}
