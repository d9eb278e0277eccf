import { statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PROJECT, writeBacklog } from "../support/agents.ts";
import { createSession } from "../support/live-session.ts";
import { runCli, runCliJson, spawnDaemon, waitUntil, withPreloadScript } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("processes", () => {
  test("SIGTERM stops the daemon during an import, with an idle connection and a stalled event stream", async () => {
    const { env } = createScratchEnvironment();
    const usage = writeBacklog(env, 100);
    const daemon = await spawnDaemon(env, { until: "listening" });
    const stalled = ["GET /events HTTP/1.1\r\nHost: a\r\n\r\n", "POST /route HTTP/1.1\r\n"].map((text) => {
      const socket = connect(daemon.socket).pause();
      socket.on("error", () => {}).write(text);
      return socket;
    });
    const { taskId } = await daemon.client.route({ cwd: PROJECT });
    expect(await daemon.stop()).toBe(0);
    for (const socket of stalled) socket.destroy();
    expect(await runCliJson(env, "usage")).toMatchObject(usage);
    expect((await runCliJson(env, "task", taskId)).state).toBe("routed");
  });

  test("a stalled event stream blocks no caller, and loses no event", async () => {
    const { client, socket } = await spawnDaemon(createScratchEnvironment().env);
    const reader = connect(socket).pause();
    reader.write("GET /events?since=1h HTTP/1.0\r\n\r\n");
    for (let i = 0; i < 600; i++) await client.cancel((await client.route({ cwd: PROJECT, sessions: [] })).taskId);
    let text = "";
    reader.on("data", (data) => (text += data)).resume();
    await waitUntil(() => text.split('"taskId":"t600-').length > 2);
    reader.destroy();
    const ids = Array.from(text.matchAll(/^id: (\d+)\nevent/gm), ([, id]) => Number(id));
    expect(ids).toEqual(Array.from(ids, (_, index) => index + 1));
  });

  test("exactly one of several daemons that start at once on a stale socket runs, with concurrent commands", async () => {
    const { env } = createScratchEnvironment();
    await (await spawnDaemon(env)).stop("SIGKILL");
    const usage = writeBacklog(env, 5);
    const commands = [1, 2].map(() => runCliJson(env, "usage"));
    const daemons = await Promise.all([1, 2, 3].map(() => spawnDaemon(env)));
    expect(await Promise.all(commands)).toMatchObject([usage, usage]);
    await waitUntil(() => daemons.filter(({ log }) => log.includes("already running")).length === 2);
    expect(await daemons[0].client.usage()).toMatchObject(usage);
  });

  test("a socket path that is too long is refused, and commands still work", async () => {
    const { dir, env } = createScratchEnvironment();
    env.RECKON_HOME = join(dir, "x".repeat(110));
    createSession(env).turn();
    expect(await runCli(env, "serve")).toMatchObject({ status: 1, stderr: expect.stringContaining("too long") });
    expect((await runCliJson(env, "usage")).requests).toBe(1);
  });

  test.each([
    ["while reading", "Buffer.prototype, 'toString', 50, () => process.exit(1)"],
    ["in the middle of a commit", "Map.prototype, 'clear', 7, () => { throw new Error('died') }"],
    ["with the store's lock", "Map.prototype, 'clear', 7, () => process.kill(process.pid, 'SIGKILL')"],
  ])("an import worker that dies %s loses nothing", async (_, where) => {
    const { dir, env } = createScratchEnvironment();
    const usage = writeBacklog(env, 100);
    const dying = `((owner, name, left, die) => {
      if (!process.send) return;
      const real = owner[name];
      owner[name] = function (...args) {
        if (--left === 0) require("fs").writeFileSync("${dir}/died", ""), die();
        return real.apply(this, args);
      };
    })(${where})`;
    const { client } = await spawnDaemon(withPreloadScript(env, dying));
    expect(statSync(join(dir, "died")).isFile()).toBe(true);
    expect(await client.usage()).toMatchObject(usage);
    expect((await client.route({ cwd: PROJECT })).route).toBe("handoff");
  });
});
