import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { ClaudeSession, PROJECT } from "../support/agents.ts";
import { createSession } from "../support/live-session.ts";
import { spawnDaemon, waitUntil, withPreloadScript } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("the clock", () => {
  async function createShiftedClock() {
    const { dir, env } = createScratchEnvironment();
    const path = join(dir, "ahead");
    let ahead = 0;
    const shiftClock = (minutes) => {
      ahead += minutes * 60_000;
      writeFileSync(`${path}.new`, String(ahead));
      renameSync(`${path}.new`, path);
      return sleep(1500);
    };
    writeFileSync(path, "0");
    const code = `const now = Date.now; Date.now = () => now() + Number(require("fs").readFileSync("${path}"))`;
    const { client } = await spawnDaemon(withPreloadScript(env, code));
    return { client, jump: shiftClock, session: (id) => new ClaudeSession(env, () => Date.now() + ahead, { id }) };
  }

  test.each([3000, -3000])("a clock change of %i minutes keeps every task's lease and requests", async (minutes) => {
    const { client, jump, session } = await createShiftedClock();
    const [done, due] = [await client.route({ cwd: PROJECT }), await client.route({ cwd: PROJECT })];
    await sleep(5);
    session(done.sessionId).turn({ output: 11 });
    await jump(minutes);
    expect((await client.task(due.taskId)).state).toBe("routed");
    session(due.sessionId).turn({ output: 22 });
    for (const [{ taskId }, output] of [
      [done, 11],
      [due, 22],
    ])
      expect(await client.finish(taskId)).toMatchObject({ state: "measured", measured: { tokens: { output } } });

    const later = await client.route({ cwd: PROJECT, sessions: [] });
    await client.start(later.taskId, { sessionId: due.sessionId, route: "append" });
    await sleep(5);
    session(due.sessionId).turn({ output: 44 });
    expect((await client.finish(later.taskId)).measured.tokens.output).toBe(44);
    expect((await client.usage()).tokens.output).toBe(77);
  });

  test("a line dated in the future does not give its task the later tasks' requests", async () => {
    const { env } = createScratchEnvironment();
    const { id } = new ClaudeSession(env, () => Date.now() + 3_600_000).fill(5000);
    const { client } = await spawnDaemon(env);
    for (const output of [100, 200]) {
      const { taskId } = await client.route({ cwd: PROJECT, sessions: [id] });
      await client.start(taskId, { sessionId: id, route: "append" });
      await sleep(5);
      createSession(env, { id }).turn({ output });
      await client.finish(taskId);
    }
    expect((await client.tasks()).tasks.map(({ measured }) => measured?.tokens.output)).toEqual([200, 100]);
  });

  test("the lease of a caller that exited expires, and its requests stay counted", async () => {
    const { client, jump, session } = await createShiftedClock();
    await client.patchSettings({ leaseMinutes: 1 });
    const { taskId, sessionId } = await client.route({ cwd: PROJECT });
    await sleep(5);
    session(sessionId).fill(5000);
    // Steps short enough not to pass for sleep.
    await waitUntil(async () => {
      await jump(0.2);
      return (await client.task(taskId)).state === "expired";
    }, 40_000);
    expect((await client.task(taskId)).measured.requests).toBe(1);
    expect((await client.route({ cwd: PROJECT, sessions: [sessionId] })).route).toBe("append");
  });
});
