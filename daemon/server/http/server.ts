import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { type FastifyBaseLogger, type FastifyInstance, type FastifyRequest, fastify, LogController } from "fastify";
import {
  ATTEMPT_HEADER,
  endpointNames,
  endpointPaths,
  METRICS_PATH,
  OPENAPI_PATH,
} from "../../../proto/endpoint-paths.ts";
import { EmptyObject, endpoints } from "../../../proto/endpoints.ts";
import { ReckonError } from "../../../proto/error.ts";
import { validateInput } from "../../../proto/validation.ts";
import type { Application } from "../../app/application.ts";
import { createDispatcher } from "../../app/dispatcher.ts";
import type { ServerInfo } from "../../app/handlers/types.ts";
import { asObject, asString } from "../../base/json.ts";
import { MAX_JSON_DEPTH, parseBoundedJson } from "../../base/json-scan.ts";
import { registerAuthentication } from "./authentication.ts";
import { registerDashboard } from "./dashboard.ts";
import { MAX_BODY_BYTES, registerErrorHandlers, sendError } from "./errors.ts";
import { registerEventStream } from "./event-stream.ts";
import type { Metrics } from "./metrics.ts";
import { buildOpenApiDocument } from "./openapi.ts";
import { coerceQueryParameters } from "./query-string.ts";
import type { SignIn } from "./sign-in.ts";

interface HttpServerOptions {
  log: FastifyBaseLogger;
  metrics: Metrics;
  signIn: SignIn;
  serverInfo: ServerInfo;
  /** True for TCP. Only its owner can open the socket. */
  requiresAuthentication: boolean;
}

export function createHttpServer(application: Application, options: HttpServerOptions): FastifyInstance {
  const app = fastify({
    loggerInstance: options.log,
    // Requests carry users' labels and paths, which must not be logged.
    logController: new LogController({ disableRequestLogging: true }),
    routerOptions: { maxParamLength: 2400 },
    bodyLimit: MAX_BODY_BYTES,
    forceCloseConnections: "idle",
    frameworkErrors: (_error, _request, reply) =>
      sendError(reply, new ReckonError("invalid", "the request: malformed URL")),
  });
  registerErrorHandlers(app);
  if (options.requiresAuthentication) registerAuthentication(app, options.signIn);
  if (application.store.metadata.get("synthetic"))
    app.addHook("onRequest", async (_request, reply) => void reply.header("reckon-synthetic", "true"));
  // A body is JSON whatever its Content-Type, so that a plain `curl -d` works.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, async (_request: FastifyRequest, body: Buffer) =>
    parseJsonBody(body),
  );

  registerDashboard(app, options.signIn);
  registerEventStream(app, application);
  const { metrics } = options;
  app.get(METRICS_PATH, async (_request, reply) => reply.type(metrics.contentType).send(await metrics.render()));
  app.get(OPENAPI_PATH, async () => buildOpenApiDocument(options.serverInfo.getUrl()));
  const dispatch = createDispatcher(application, options.serverInfo);
  for (const endpoint of endpointNames) {
    const [method, url] = endpointPaths[endpoint];
    const { input } = endpoints[endpoint];
    app.route({
      method,
      url,
      handler: async (request, reply) => {
        // Rejects a query string, so that `POST /route?dryRun=true` is not mistaken for a dry run.
        if (method !== "GET") validateInput(EmptyObject, { ...asObject(request.query) });
        const { body = {} } = request;
        const fields = method === "GET" ? coerceQueryParameters(input, request.query) : body;
        if (endpoint !== "route") return dispatch(endpoint, fields, asString(asObject(request.params).id) ?? undefined);

        const attempt = asString(request.headers[ATTEMPT_HEADER])?.slice(0, 100) ?? randomUUID();
        const withdrawRoute = () =>
          dispatch("withdraw", {}, attempt).catch((err) => request.log.error({ err }, "withdrawal failed"));
        // A caller who disconnects never receives its lease, so release it.
        reply.raw.once("close", () => reply.raw.writableFinished || withdrawRoute());
        const started = performance.now();
        const answer = await dispatch(endpoint, fields, attempt);
        if (answer.taskId !== null) metrics.observeRoute(answer, performance.now() - started);
        return answer;
      },
    });
  }
  return app;
}

function parseJsonBody(body: Buffer): unknown {
  if (body.length === 0) return undefined;
  if (!isUtf8(body)) throw new ReckonError("invalid", "the request: the body is not UTF-8");
  const value = parseBoundedJson(new TextDecoder().decode(body));
  if (value === undefined)
    throw new ReckonError(
      "invalid",
      `the request: the body is not valid JSON, or is nested over ${MAX_JSON_DEPTH} deep`,
    );
  return value;
}
