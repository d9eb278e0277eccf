import { expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";

test("a handoff pays for its note, and holds the old session until the new one's first request", async () => {
  const app = createTestApplication();
  const old = app.claude().fill(100_000);
  const { taskId, sessionId } = await app.route({ sessions: [old.id] });
  const getState = async () => (await app.api.sessions()).sessions.find(({ id }) => id === old.id).state;
  old.prompt().tool("Write", { file_path: "NOTE.md" }, { read: 100_000, output: 2000 }).reply({ output: 200 });
  await app.sweep();
  expect(await getState()).toBe("busy");
  app.claude({ id: sessionId }).prompt().tool("Read", { file_path: "NOTE.md" }, { read: 0, write: 20_000 });
  old.turn({ input: 999 });
  await app.sweep();
  expect(await getState()).toBe("idle");
  expect(await app.api.finish(taskId)).toMatchObject({
    sessions: [sessionId],
    fromSessionId: old.id,
    measured: { requests: 3, cost: 21_000 + 25_500, contextStart: 20_000, toolCalls: 2, looksBeforeFirstEdit: 1 },
  });
});
