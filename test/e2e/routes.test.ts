import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { PROJECT } from "../support/agents.ts";
import { createSession } from "../support/live-session.ts";
import { spawnDaemon, waitUntil } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("the documented example gives its figures through the socket", async () => {
  const { env } = createScratchEnvironment();
  const { http } = await spawnDaemon(env);
  const requestRoute = async () => {
    const session = createSession(env).fill(31_500);
    await waitUntil(() => Date.now() > statSync(session.path).mtimeMs + 1);
    return [session, (await http("POST", "/route", { cwd: PROJECT, lane: "small-fix", sessions: [session.id] })).body];
  };
  for (let i = 0; i < 5; i++) {
    const [session, answer] = await requestRoute();
    expect(answer).toMatchObject({
      route: "append",
      basis: "raw",
      estimates: { append: { raw: 63_000 }, handoff: { raw: 101_150 } },
    });
    // 3,150 + 112,850 + 10,000 = 126,000
    session.turn({ read: 31_500, input: 112_850, output: 2000 });
    const { body: task } = await http("POST", `/tasks/${answer.taskId}/finish`);
    expect(task).toMatchObject({ state: "measured", ratio: 2, measured: { cost: 126_000 } });
  }
  const [session, answer] = await requestRoute();
  expect(answer).toMatchObject({
    route: "handoff",
    basis: "ratio",
    fromSessionId: session.id,
    reason: "append ~126k vs handoff ~101k (measured: 5 tasks, append x2)",
  });
});

test("of 50 simultaneous routes for one light session, exactly one gets it", async () => {
  const { env } = createScratchEnvironment();
  const { client } = await spawnDaemon(env);
  const { id } = createSession(env).fill(5000);
  const answers = await Promise.all(Array.from({ length: 50 }, () => client.route({ cwd: PROJECT, sessions: [id] })));
  expect(answers.filter((answer) => answer.sessionId === id || answer.fromSessionId === id)).toMatchObject([
    { route: "append" },
  ]);
  expect(new Set(answers.map((answer) => answer.taskId)).size).toBe(50);
});
