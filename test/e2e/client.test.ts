import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Reckon } from "../../client/index.ts";
import { PROJECT } from "../support/agents.ts";
import { createSession } from "../support/live-session.ts";
import { spawnDaemon, waitUntil } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("the client", () => {
  const own = { route: "append", sessionId: "mine" };

  test("falls back to the caller's choice when the daemon is down, but not on a bad request", async () => {
    const { env } = createScratchEnvironment();
    const client = new Reckon({ socket: join(env.RECKON_HOME, "reckon.sock") });
    await expect(client.route({ cwd: PROJECT })).rejects.toMatchObject({ code: "unreachable" });
    expect(await client.routeOr({ cwd: PROJECT }, own)).toMatchObject({ ...own, basis: "fallback", taskId: null });
    await spawnDaemon(env);
    expect((await client.routeOr({ cwd: PROJECT }, own)).basis).toBe("forced");
    await expect(client.routeOr({ cwd: "" }, own)).rejects.toMatchObject({ code: "invalid" });
  });

  test("releases the lease of a route that timed out", async () => {
    const { env } = createScratchEnvironment();
    const daemon = await spawnDaemon(env);
    const route = { cwd: PROJECT, sessions: [createSession(env).fill(5000).id] };
    const impatient = new Reckon({ socket: daemon.socket, routeTimeoutMs: 100 });
    daemon.child.kill("SIGSTOP");
    expect((await impatient.routeOr(route, own)).reason).toContain("did not answer within 100 ms");
    await impatient.close();
    daemon.child.kill("SIGCONT");
    await waitUntil(async () => (await daemon.client.route({ ...route, dryRun: true })).route === "append");
    expect((await daemon.client.tasks({ state: "routed" })).tasks).toEqual([]);
    expect((await daemon.client.route(route)).route).toBe("append");
  });
});
