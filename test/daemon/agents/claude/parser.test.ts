import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";
import { appendToFile } from "../../../support/files.ts";

describe("Claude Code", () => {
  test.each([
    ["fix the build", 2, true],
    ["[Request interrupted by user]", 1, false],
    ["[Request interrupted by user for tool use]", 1, false],
    ["<task-notification>done</task-notification>", 1, true],
    ["<command-name>/model</command-name>", 2, false],
    ["<local-command-stdout>ok</local-command-stdout>", 1, true],
  ])("the user line %j in mid-turn gives %i turns, and turnInProgress %s", async (text, turnCount, turnInProgress) => {
    const app = createTestApplication();
    const session = app.claude().prompt().tool("Bash", { command: "ls" }).prompt(text);
    await app.sweep();
    expect(app.store.threads.find(session.id)).toMatchObject({ turnInProgress, rowCounts: { turns: turnCount } });
  });

  test("a response's lines count once, with the largest value of each field and output sized by block kind", async () => {
    const app = createTestApplication();
    const buildLine = (output, block, stop) => ({ id: "msg_1", input: 5, output, content: [block], stop });
    app
      .claude()
      .prompt()
      .reply(buildLine(1, { type: "thinking", thinking: "é".repeat(2000) }, null))
      .reply(buildLine(1, { type: "text", text: "hello" }, null))
      .reply(
        buildLine(300, { type: "tool_use", id: "toolu_1", name: "Read", input: { file_path: "a.ts" } }, "tool_use"),
      );
    expect(await app.usage()).toMatchObject({ requests: 1, tokens: { input: 5, output: 300 }, lowerBound: false });
    expect(app.rows("requests")).toMatchObject([
      { thinkingBytes: 4000, replyBytes: 5, toolBytes: 8, version: "2.1.358" },
    ]);
    expect(app.rows("calls")).toMatchObject([{ name: "Read", reads: ["/srv/shop/a.ts"], ok: null }]);
  });

  test("a gateway that reuses message ids does not hide requests, and its forks still count once", async () => {
    const app = createTestApplication();
    const writeReusedId = (input) => ({ id: "msg_0", input, fields: { requestId: undefined } });
    const first = app.claude().turn(writeReusedId(10)).turn(writeReusedId(20));
    app.claude().turn(writeReusedId(30));
    appendToFile(app.claude().path, readFileSync(first.path));
    expect(await app.usage()).toMatchObject({ requests: 3, tokens: { input: 60 } });
  });

  test("a subagent's message nested in a progress line counts once, with or without its own file", async () => {
    const app = createTestApplication();
    const session = app.claude().prompt();
    for (const id of ["msg_a", "msg_b"]) {
      session.write({ type: "progress", data: { message: session.replyFields({ id, input: 7, output: 1 }) } });
    }
    session.subagent().turn({ id: "msg_a", input: 7, output: 50 });
    expect(await app.usage()).toMatchObject({ requests: 2, tokens: { input: 14, output: 51 } });
  });

  test("workflow agents count, and their journal does not", async () => {
    const app = createTestApplication();
    const session = app.claude().turn();
    const run = join(session.path.replace(".jsonl", ""), "subagents/workflows/run1");
    for (const name of ["agent-1.jsonl", "journal.jsonl"])
      appendToFile(join(run, name), session.line(session.replyFields()));
    expect((await app.usage({ by: "session" })).groups).toMatchObject([{ key: session.id, requests: 2 }]);
  });

  test("a write with no split takes the lifetime that was asked for", async () => {
    const app = createTestApplication();
    app.claude().turn({ write: 900, usage: { cache_creation: {} }, fields: { promptCacheRequested: "1h" } });
    expect((await app.usage()).tokens).toMatchObject({ cacheWrite5m: 0, cacheWrite1h: 900 });
  });
});
