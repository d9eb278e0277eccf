import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, test } from "vitest";
import { spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("the OpenAPI file is valid, and has every endpoint that the daemon knows", async () => {
  const { http } = await spawnDaemon(createScratchEnvironment().env);
  const { body } = await http("GET", "/openapi.json");
  expect(await new Validator().validate(body)).toEqual({ valid: true });
  const described = Object.entries(body.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace("{id}", ":id")}`),
  );
  const known = /known: (.*)\)/.exec((await http("GET", "/none")).body.message)[1].split(", ");
  expect([...described, "GET /openapi.json"].sort()).toEqual(known.sort());
  expect(body.paths["/route"].post.requestBody.content["application/json"].schema.required).toEqual(["cwd"]);
});
