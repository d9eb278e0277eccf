import { describe, expect, test } from "vitest";
import { PROJECT } from "../../support/agents.ts";
import { createHookedApplication } from "../../support/hooks.ts";

describe("a meter across a terminal's sessions", () => {
  test("moves on /clear and /resume, and still counts the previous session", async () => {
    const { app, send } = createHookedApplication();
    const [first, second, older] = [app.claude(), app.claude(), app.claude()];
    const { id } = await app.api.meter({ cwd: PROJECT, sessionId: first.id });
    older.turn({ output: 5000 });
    for (const [from, to, cause, output] of [
      [first, second, "clear", 1],
      [second, older, "resume", 10],
    ]) {
      await send("SessionEnd", from, { cause });
      await send("SessionStart", to, { cause });
      to.turn({ output });
    }
    first.turn({ output: 100 });
    await send("Stop", first);
    expect(app.store.threads.find(first.id).rowCounts.requests).toBe(1);
    expect((await app.api.task(id)).measured.tokens.output).toBe(111);
  });

  test("does not move to another terminal's session", async () => {
    const { app, send } = createHookedApplication();
    const [mine, theirs] = [app.claude(), app.claude()];
    const { id } = await app.api.meter({ cwd: PROJECT, sessionId: mine.id });
    await send("SessionEnd", mine, { cause: "clear" });
    await send("SessionStart", app.claude(), { cause: "clear", cwd: "/srv/other" });
    app.skip(1);
    await send("SessionEnd", theirs, { cause: "clear" });
    for (const cause of ["clear", "startup", "resume"]) await send("SessionStart", app.claude(), { cause });
    expect((await app.api.task(id)).sessions).toEqual([mine.id]);
  });
});
