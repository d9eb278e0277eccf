import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { request } from "undici";
import { describe, expect, test } from "vitest";
import { Reckon } from "../../client/index.ts";
import { PROJECT } from "../support/agents.ts";
import { runCli, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("the listeners", () => {
  test("TCP needs the token and a loopback Host, and the files are private to their owner", async () => {
    const { env } = createScratchEnvironment();
    const { url, socket } = await spawnDaemon(env);
    const tokenPath = join(env.RECKON_HOME, "token");
    const token = readFileSync(tokenPath, "utf8");
    const getStatus = async (headers) => {
      const { statusCode, body } = await request(`${url}/health`, { headers });
      await body.dump();
      return statusCode;
    };
    const authorization = `Bearer ${token}`;
    expect(await getStatus({})).toBe(401);
    expect(await getStatus({ authorization: "Bearer wrong" })).toBe(401);
    expect(await getStatus({ authorization, host: "example.test" })).toBe(403);
    expect(await getStatus({ authorization, origin: "http://example.test" })).toBe(403);
    expect(await new Reckon({ url, token }).health()).toMatchObject({ status: "ready", url });
    expect([env.RECKON_HOME, socket, tokenPath].map((path) => statSync(path).mode & 0o777)).toEqual([
      0o700, 0o600, 0o600,
    ]);
  });

  test("bad input is a 4xx that names the field, and changes nothing", async () => {
    const { http, client } = await spawnDaemon(createScratchEnvironment().env);
    const cwd = PROJECT;
    for (const [method, path, body, status, field] of [
      ["POST", "/route", {}, 400, "cwd"],
      ["POST", "/route", { cwd: "shop" }, 400, "cwd"],
      ["POST", "/route", { cwd, dryrun: true }, 400, "dryrun"],
      ["POST", "/route", { cwd, dryRun: "true" }, 400, "dryRun"],
      ["POST", "/route?dryRun=true", { cwd }, 400, "dryRun"],
      ["POST", "/route", { cwd, agent: "other" }, 400, "agent"],
      ["POST", "/route", { cwd, sessions: ["../../etc/passwd"] }, 400, "sessions.0"],
      ["POST", "/route", { cwd, brief: { file: [] } }, 400, "brief.files"],
      ["POST", "/route", { cwd, at: "2027-01-01" }, 400, "at"],
      ["POST", "/route", "{", 400, "the request"],
      ["POST", "/route", "null", 400, "the request"],
      ["POST", "/tasks/t1-000000/finish", {}, 404, "id"],
      ["GET", "/tasks?limit=many", undefined, 400, "limit"],
      ["GET", "/usage?since=03/04/2026", undefined, 400, "since"],
      ["GET", "/usage?group=day", undefined, 400, "group"],
      ["PATCH", "/settings", { appendLimit: "1" }, 400, "appendLimit"],
    ]) {
      const message = expect.stringMatching(`^${field}: `);
      expect(await http(method, path, body)).toEqual({ status, body: { code: expect.any(String), message } });
    }
    expect((await client.tasks()).tasks).toEqual([]);
  });

  test("a second daemon refuses, and SIGTERM is a clean exit", async () => {
    const { env } = createScratchEnvironment();
    const daemon = await spawnDaemon(env);
    expect(await runCli(env, "serve", "--port", "0")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("already running"),
    });
    const busy = await runCli(createScratchEnvironment().env, "serve", "--port", new URL(daemon.url).port);
    expect(busy).toMatchObject({ status: 1, stderr: expect.stringContaining("is in use") });
    expect(await daemon.stop()).toBe(0);
  });
});
