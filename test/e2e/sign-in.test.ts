import { readFileSync } from "node:fs";
import { join } from "node:path";
import { request } from "undici";
import { expect, test } from "vitest";
import { runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("a link's code yields one key, which differs from the token, survives a restart and cannot be renewed", async () => {
  const { env } = createScratchEnvironment();
  let daemon = await spawnDaemon(env);
  const sendRequest = async (method, path, bearer, more) => {
    const { statusCode, body } = await request(daemon.url + path, {
      method,
      headers: { authorization: `Bearer ${bearer}`, ...more },
    });
    return { status: statusCode, text: await body.text() };
  };
  const link = new URL((await runCliJson(env, "open")).url);
  const [code, token] = [link.hash.replace("#code=", ""), readFileSync(join(env.RECKON_HOME, "token"), "utf8")];
  expect([link.search, link.href.includes(token)]).toEqual(["", false]);

  expect((await sendRequest("GET", "/", "none")).status).toBe(200);
  expect((await sendRequest("GET", "/usage", code)).status).toBe(401);
  expect((await sendRequest("POST", "/page-key", code, { origin: "http://127.0.0.1:1" })).status).toBe(403);
  const { key } = JSON.parse((await sendRequest("POST", "/page-key", code)).text);
  for (const [path, bearer] of [
    ["/page-key", code],
    ["/page-key", key],
    ["/links", key],
    ["/route", key],
  ])
    expect((await sendRequest("POST", path, bearer)).status).toBe(401);

  await daemon.stop();
  for (const secret of [code, key, token]) expect(daemon.log).not.toContain(secret);
  daemon = await spawnDaemon(env);
  expect((await sendRequest("GET", "/usage", key)).status).toBe(200);
  expect((await sendRequest("GET", "/usage", `9${key}`)).status).toBe(401);
});
