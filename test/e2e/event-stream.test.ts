import { Client } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { ClaudeSession, PROJECT } from "../support/agents.ts";
import { runCli, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("the event stream", () => {
  const readEvents = async (events, count) => {
    const taken = [];
    while (taken.length < count) taken.push((await events.next()).value);
    return taken;
  };

  test("follows a task as its transcript grows, across a restart of the daemon", async () => {
    const { env } = createScratchEnvironment();
    const first = await spawnDaemon(env);
    await first.client.route({ cwd: "/srv/earlier" });
    const events = first.client.events();
    const { taskId, sessionId } = await first.client.route({ cwd: PROJECT, budget: { cost: 1500 } });
    const session = new ClaudeSession(env, Date.now, { id: sessionId }).turn({ input: 500 });
    expect(await readEvents(events, 2)).toMatchObject([
      { type: "task.routed", taskId },
      { type: "task.running", cost: 1000 },
    ]);

    expect(await first.stop()).toBe(0);
    session.turn({ input: 500 });
    expect((await runCli(env, "finish", taskId)).stdout).toContain("is over its budget");
    await spawnDaemon(env);
    expect((await readEvents(events, 3)).map(({ id, type }) => [id, type])).toEqual([
      [4, "task.cost"],
      [5, "advice.budget"],
      [6, "task.measured"],
    ]);
    await events.return();
  });

  test("resumes after Last-Event-ID, and says when it cannot", async () => {
    const { client, socket } = await spawnDaemon(createScratchEnvironment().env);
    for (let i = 0; i < 2; i++) await client.route({ cwd: PROJECT });
    const raw = new Client("http://localhost", { connect: { socketPath: socket } });
    onTestFinished(() => raw.destroy());
    const { headers, body } = await raw.request({ method: "GET", path: "/events", headers: { "last-event-id": "1" } });
    let text = "";
    for await (const chunk of body) {
      text += chunk;
      if (text.includes("data:")) break;
    }
    expect(headers["content-type"]).toBe("text/event-stream");
    expect(text).toMatch(/^retry: 1000\nid: 1\n\nid: 2\nevent: task.routed\ndata: \{"id":2,/);

    const stop = new AbortController();
    const events = client.events({ after: 99, signal: stop.signal });
    expect(await readEvents(events, 1)).toMatchObject([{ type: "events.lost", id: 2 }]);
    stop.abort();
    expect((await events.next()).done).toBe(true);
  });
});
