import type { FastifyInstance, FastifyReply } from "fastify";
import { EVENTS_PATH, endpointPaths, METRICS_PATH, OPENAPI_PATH } from "../../../proto/endpoint-paths.ts";
import { ReckonError } from "../../../proto/error.ts";
import { asObject } from "../../base/json.ts";

export const MAX_BODY_BYTES = 1 << 20;

export function sendError(reply: FastifyReply, { status, code, message }: ReckonError): FastifyReply {
  return reply.code(status).send({ code, message });
}

/** Makes every failure a `{ code, message }`. */
export function registerErrorHandlers(app: FastifyInstance): void {
  app.setErrorHandler((error, request, reply) => {
    const known = toReckonError(error);
    if (!known) request.log.error({ err: error }, "a request failed");
    return sendError(reply, known ?? new ReckonError("internal", "reckon failed; its log says why"));
  });
  app.setNotFoundHandler((_request, reply) => {
    const others = [EVENTS_PATH, METRICS_PATH, OPENAPI_PATH].map((path) => ["GET", path]);
    const known = [...Object.values(endpointPaths), ...others].map((endpoint) => endpoint.join(" "));
    return sendError(reply, new ReckonError("not_found", `no such endpoint (known: ${known.join(", ")})`));
  });
}

function toReckonError(error: unknown): ReckonError | null {
  if (error instanceof ReckonError) return error;
  const { statusCode, code } = asObject(error);
  if (statusCode === 413) return new ReckonError("too_large", `the request: the body is over ${MAX_BODY_BYTES} bytes`);
  const isClientError = typeof statusCode === "number" && statusCode < 500;
  return isClientError ? new ReckonError("invalid", `the request: not well-formed HTTP (${code})`) : null;
}
