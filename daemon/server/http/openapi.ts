import type { TSchema } from "@sinclair/typebox";
import {
  ATTEMPT_HEADER,
  EVENTS_PATH,
  endpointNames,
  endpointPaths,
  METRICS_PATH,
} from "../../../proto/endpoint-paths.ts";
import { endpoints } from "../../../proto/endpoints.ts";
import { EventQuery, ReckonEvent } from "../../../proto/event.ts";
import { version } from "../../../proto/version.ts";

const text = { type: "string" };
const Failure = { type: "object", required: ["code", "message"], properties: { code: text, message: text } };

const buildContentObject = (schema: object, type = "application/json") => ({ content: { [type]: { schema } } });

const buildResponsesObject = (schema: object, type?: string) => ({
  200: { description: "The answer", ...buildContentObject(schema, type) },
  default: {
    description: "What is wrong, and what to do",
    ...buildContentObject({ $ref: "#/components/schemas/Failure" }),
  },
});

const buildQueryParameterObjects = (input: TSchema) =>
  Object.entries(input.properties).map(([name, schema]) => ({ name, in: "query", schema }));

/** OpenAPI 3.1 takes plain JSON Schema, so these are the same schemas that validate each request. */
export function buildOpenApiDocument(url: string | null): object {
  const operations: Record<string, Record<string, object>> = {};
  for (const operationId of endpointNames) {
    const [method, pattern] = endpointPaths[operationId];
    const { input, output, summary } = endpoints[operationId];
    const path = pattern.replace(":id", "{id}");
    const parameters = [
      ...(path === pattern ? [] : [{ name: "id", in: "path", required: true, schema: text }]),
      ...(operationId === "route" ? [{ name: ATTEMPT_HEADER, in: "header", schema: text }] : []),
      ...(method === "GET" ? buildQueryParameterObjects(input) : []),
    ];
    const hasBody = method === "POST" || method === "PATCH";
    const body = hasBody && { requestBody: { required: Boolean(input.required), ...buildContentObject(input) } };
    const operation = { operationId, summary, parameters, ...body, responses: buildResponsesObject(output) };
    operations[path] = { ...operations[path], [method.toLowerCase()]: operation };
  }
  operations[EVENTS_PATH] = {
    get: {
      operationId: "events",
      summary: "Server-sent events; the data of each is an Event",
      parameters: [...buildQueryParameterObjects(EventQuery), { name: "Last-Event-ID", in: "header", schema: text }],
      responses: buildResponsesObject(text, "text/event-stream"),
    },
  };
  operations[METRICS_PATH] = {
    get: {
      operationId: "metrics",
      summary: "Metrics for Prometheus",
      responses: buildResponsesObject(text, "text/plain"),
    },
  };
  return {
    openapi: "3.1.0",
    info: { title: "reckon", version, description: "The token is needed over TCP, and not on the socket." },
    servers: url ? [{ url }] : [],
    security: [{ token: [] }],
    paths: operations,
    components: {
      schemas: { Failure, Event: ReckonEvent },
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
    },
  };
}
