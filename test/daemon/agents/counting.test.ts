import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CodexSession } from "../../support/agents.ts";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile } from "../../support/files.ts";

describe("Claude Code", () => {
  test("after a fallback, each attempt has its own model and the context is the answering one's", async () => {
    const app = createTestApplication();
    const iterations = [
      { type: "message", model: "claude-fable-5", input_tokens: 90_000, output_tokens: 500 },
      { type: "fallback_message", model: "claude-opus-4-8", input_tokens: 70_000, output_tokens: 100 },
    ];
    const session = app.claude({ model: "claude-opus-4-8" }).turn({ input: 70_000, usage: { iterations } });
    const { groups } = await app.usage({ by: "model" });
    expect(groups.map(({ key, usd }) => [key, usd])).toEqual([
      ["claude-fable-5", 0.925],
      ["claude-opus-4-8", 0.3525],
    ]);
    expect(await app.api.session(session.id)).toMatchObject({ context: 70_100, model: "claude-opus-4-8" });
  });

  test.each([[{}], [{ requestId: undefined }]])(
    "a gateway's final line replaces its opening usage (%o)",
    async (fields) => {
      const app = createTestApplication();
      const session = app.claude().prompt().reply({ id: "msg_a", input: 50_000, output: 0, stop: null, fields });
      await app.sweep();
      session.reply({ id: "msg_a", input: 2000, read: 48_000, output: 300, fields });
      expect(await app.usage()).toMatchObject({
        requests: 1,
        lowerBound: false,
        tokens: { input: 2000, cacheRead: 48_000, output: 300 },
      });
    },
  );

  test.each([
    ['{"type":"summary","summary":"a } b"}'],
    ['{"type":"file-history-snapshot","snapshot":{}}'],
    ['{"type":"progress","data":{"type":"assistant"}}'],
  ])("requests joined to %s on one line all count", async (record) => {
    const app = createTestApplication();
    const session = app.claude().prompt();
    const createReply = () => session.line(session.replyFields({ input: 10 })).trimEnd();
    appendToFile(session.path, `${record}${createReply()}${record}${createReply()}${record}\n`);
    expect(await app.usage()).toMatchObject({ requests: 2, lowerBound: false });
    expect((await app.api.health()).damagedLines).toBe(0);
  });

  test.each([0, 1])("responses that share an id and an opening input of %i each count", async (openingInput) => {
    const app = createTestApplication();
    const [session, line] = [app.claude(), { id: "msg_0", fields: { requestId: undefined } }];
    for (const input of [20_000, 21_000, 22_000])
      session
        .prompt()
        .reply({ ...line, input: openingInput, output: 0, stop: null })
        .reply({ ...line, input });
    expect(await app.usage()).toMatchObject({ requests: 3, tokens: { input: 63_000 } });
  });

  test("a line nested past the limit is skipped", async () => {
    const app = createTestApplication();
    const session = app.claude().turn();
    const nested = "[".repeat(2_000_000) + "]".repeat(2_000_000);
    appendToFile(session.path, `{"parentUuid":null,"type":"user","message":{"role":"user","content":${nested}}}\n`);
    session.turn();
    expect((await app.usage()).requests).toBe(2);
    expect((await app.api.health()).damagedLines).toBe(1);
  });
});

describe("Codex", () => {
  const writeCount = (session, total, last = undefined) =>
    session.write("event_msg", {
      type: "token_count",
      info: {
        total_token_usage: { input_tokens: total, output_tokens: total / 10 },
        last_token_usage: last && { input_tokens: last, output_tokens: last / 10 },
      },
    });

  test.each([true, false])("siblings do not count what they inherit (parent on disk: %s)", async (hasParent) => {
    const app = createTestApplication();
    const parent = writeCount(app.codex().begin(), 1000, 1000).end();
    for (const own of [200, 300]) {
      const source = { subagent: { thread_spawn: { parent_thread_id: parent.id } } };
      const child = app.codex({ header: { source, forked_from_id: parent.id } });
      child.write("response_item", { type: "message", role: "user", content: [] });
      writeCount(child, 1000, 1000);
      child.begin().write("response_item", { type: "message", role: "assistant", content: [] });
      writeCount(child, 1000 + own, own).end();
    }
    if (!hasParent) rmSync(parent.path);
    expect((await app.usage()).tokens.input).toBe(hasParent ? 1500 : 500);
  });

  test("a file with running totals only is counted by their differences", async () => {
    const app = createTestApplication();
    const session = app.codex().begin();
    for (const total of [1000, 1000, 2500, 4500]) writeCount(session, total);
    expect(await app.usage()).toMatchObject({ requests: 3, tokens: { input: 4500, output: 450 } });
  });

  test("CODEX_HOME may list several homes", async () => {
    const { dir } = createTestApplication();
    const homes = ["personal", "work"].map((name) => join(dir, name));
    const app = createTestApplication({ CODEX_HOME: homes.join(", ") });
    for (const home of homes) new CodexSession({ CODEX_HOME: home }, app.tick).turn();
    expect((await app.usage()).requests).toBe(2);
  });

  test("hosted web searches are charged, and opened pages are not", async () => {
    const app = createTestApplication();
    const session = app.codex().begin();
    for (const type of ["search", "open_page", "search"])
      session.write("response_item", { type: "web_search_call", status: "completed", action: { type } });
    session.record({ input: 1000, output: 0 }).end();
    expect((await app.usage()).usd).toBeCloseTo(0.025, 9);
  });

  test.each([
    ["gpt-5.4", "fast", { usd: 0.265 }],
    ["gpt-5.5", "fast", { usd: 1.325 }],
    ["gpt-5.5", "default", { usd: 0.53 }],
    ["gpt-5.5", "ultrafast", { usd: null, unpriced: { models: ["gpt-5.5:ultrafast"] } }],
  ])("%s with the tier %s gives %o", async (model, tier, expected) => {
    const app = createTestApplication();
    const session = app.codex({ model });
    session.write("event_msg", { type: "thread_settings_applied", thread_settings: { model, service_tier: tier } });
    session.turn({ input: 100_000, output: 1000 });
    expect(await app.usage()).toMatchObject(expected);
  });
});
