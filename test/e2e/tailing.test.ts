import { utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sumBy } from "../../daemon/base/statistics.ts";
import { openStore } from "../../daemon/store/store.ts";
import { CodexSession, writeBacklog } from "../support/agents.ts";
import { createSession } from "../support/live-session.ts";
import { runCliJson, spawnDaemon, waitUntil, withStalledImport } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("tailing", () => {
  test("reads directories that appear later, new lines, and files that the watcher does not watch", async () => {
    const { env } = createScratchEnvironment();
    const old = createSession(env, { cwd: "/srv/old" }).turn();
    utimesSync(old.path, 1, 1);
    const { client } = await spawnDaemon(env);
    const waitForRequests = (requests) => waitUntil(async () => (await client.usage()).requests === requests);
    const session = createSession(env).turn();
    await waitForRequests(2);
    session.turn().subagent().turn();
    await waitForRequests(4);
    old.turn();
    new CodexSession(env, Date.now).turn();
    expect(await waitForRequests(6)).toBe(true);
  });

  test("a large import runs in workers, answers routes meanwhile, and survives being killed", async () => {
    const { env } = createScratchEnvironment();
    writeBacklog(env, 100);

    const first = await spawnDaemon(withStalledImport(env), { until: "listening" });
    const { import: progress } = await waitUntil(async () => {
      const health = await first.client.health();
      return health.import?.bytesRead > 0 && health;
    });
    expect(progress.files).toBe(100);
    const { taskId } = await first.client.route({ cwd: "/srv/other" });
    expect((await first.client.usage()).importing).toBe(true);
    await first.stop("SIGKILL");

    const { client } = await spawnDaemon(env);
    expect(await client.usage()).toMatchObject({
      requests: 20_000,
      tokens: { cacheRead: 20_000_000 },
      importing: false,
    });
    expect((await client.task(taskId)).state).toBe("routed");
  });

  test.each(["an idle daemon", "a report"])("%s adds the tool calls that the first stage left out", async (trigger) => {
    const { env } = createScratchEnvironment();
    writeBacklog(env, 100);
    expect((await runCliJson(env, "usage")).requests).toBe(20_000);
    await using store = openStore(join(env.RECKON_HOME, "store"));
    const countCalls = () => sumBy([...store.threads.list()], ({ rowCounts }) => rowCounts.calls);
    expect(countCalls()).toBe(0);
    const { client } = await spawnDaemon(env);
    if (trigger === "a report") {
      await client.report("batching");
      store.environment.refreshSnapshot();
    } else await waitUntil(() => countCalls() === 20_000, 50_000);
    expect(countCalls()).toBe(20_000);
  });
});
