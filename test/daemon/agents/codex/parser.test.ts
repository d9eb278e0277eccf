import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";
import { appendToFile } from "../../../support/files.ts";

describe("Codex", () => {
  test("a fork whose turn ids have no time is distinguished by its parent's totals, in either read order", async () => {
    const app = createTestApplication();
    const parent = app.codex({ id: "zz-parent" }).begin({ turn_id: "1" }).shell("cat a").count({ input: 1000 }).end();
    const fork = app.codex({ id: "aa-fork", header: { forked_from_id: parent.id } });
    appendToFile(fork.path, readFileSync(parent.path));
    fork.total = parent.total;
    fork.begin({ turn_id: "2" }).count({ input: 50 }).end();
    await app.application.tailer.readSessions([fork.id], "codex");
    expect(await app.usage()).toMatchObject({ requests: 2, tokens: { input: 1050 } });
    expect(app.rows("calls")).toHaveLength(1);
  });

  test("sibling subagents with equal totals both count, under the session at the root", async () => {
    const app = createTestApplication();
    const root = app.codex().begin().count();
    const createSubagent = (parent) =>
      app
        .codex({ header: { source: { subagent: { thread_spawn: { parent_thread_id: parent.id } } } } })
        .begin()
        .count();
    createSubagent(root);
    createSubagent(createSubagent(root));
    expect((await app.usage({ by: "session" })).groups).toMatchObject([{ key: root.id, requests: 4 }]);
  });

  test("a recorded response whose running total comes only in the next turn counts once", async () => {
    const app = createTestApplication();
    app.codex().begin().record({ input: 10 }).end().begin().count({ input: 10 }).record({ input: 20 }).end();
    expect((await app.usage()).requests).toBe(2);
  });

  test("an older CLI's turn counts after a newer one's, and an imported turn does not", async () => {
    const app = createTestApplication();
    const session = app.codex().begin().record({ input: 10 }).count({ input: 10 }).end();
    session.begin().count({ input: 200 }).end();
    session.begin({ turn_id: "external-import-turn-1" }).count({ input: 3000 }).end();
    expect(await app.usage()).toMatchObject({ requests: 2, tokens: { input: 210 } });
  });
});
