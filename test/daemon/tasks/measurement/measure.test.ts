import { expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";

/** Runs a fresh task, and returns what was measured. */
async function measureTask(request, work, finish = {}) {
  const app = createTestApplication();
  const { taskId, sessionId } = await app.route(request);
  const session = sessionId ? app.claude({ id: sessionId }).prompt() : app.codex().begin();
  work(session);
  await app.api.start(taskId, { sessionId: session.id });
  return (await app.api.finish(taskId, finish)).measured;
}

test("counts inspections, re-reads, off-brief reads and questions, from tools and from shell commands", async () => {
  const brief = { files: ["src/a.ts", "/srv/shop/docs"] };
  const doWork = (session) =>
    session
      .tool("Read", { file_path: "/srv/shop/src/a.ts" })
      .tool("Grep", { pattern: "x", path: "src" })
      .tool("Bash", { command: "cd src && sed -n 1,9p a.ts b.ts | grep x" })
      .tool("Read", { file_path: "docs/guide.md" })
      .tool("Read", { file_path: "missing.ts" }, { failed: true })
      .tool("Bash", { command: "cat .env /etc/hosts" })
      .tool("Bash", { command: "npm test | tail" })
      .tool("Edit", { file_path: "src/a.ts" }, { failed: true })
      .tool("Read", { file_path: ".env" })
      .tool("AskUserQuestion", { questions: [{}, {}] })
      .tool("Bash", { command: "sed -i s/a/b/ src/a.ts" })
      .tool("Read", { file_path: "src/b.ts" })
      .tool("Read", { file_path: "src/c.ts" });
  expect(await measureTask({ brief }, doWork, { questions: 2 })).toMatchObject({
    requests: 13,
    toolCalls: 13,
    looksBeforeFirstEdit: 7,
    filesReadTwice: ["src/a.ts", "src/b.ts"],
    offBriefReads: ["src/b.ts", "/etc/hosts"],
    questions: 3,
  });
});

test("an edit counts when the tests after it fail, but not when the call was refused", async () => {
  const runInspections = async (result) => {
    const edit = { command: "sed -i s/a/b/ a.ts && npm test" };
    const doWork = (session) =>
      session.tool("Bash", edit, { failed: true, result }).tool("Read", { file_path: "a.ts" });
    return (await measureTask({}, doWork)).looksBeforeFirstEdit;
  };
  expect([await runInspections("Exit code 1"), await runInspections("Permission denied")]).toEqual([0, 1]);
});

test("a patch sent through the shell from a script is one call", async () => {
  const item = { type: "FileChange", id: "exec-1", changes: { "/srv/shop/a.ts": {} }, status: "completed" };
  const doWork = (session) =>
    session
      .script('tools.exec_command({cmd: "apply_patch <<EOF\\nEOF"})')
      .write("event_msg", { type: "item_completed", item })
      .record();
  expect((await measureTask({ agent: "codex" }, doWork)).toolCalls).toBe(1);
});

test("off-brief reads stop at 10, and are null without a brief", async () => {
  const doWork = (session) => session.tool("Bash", { command: `cat ${[..."abcdefghijkl"].join(" ")}` });
  expect((await measureTask({ brief: { files: [] } }, doWork)).offBriefReads).toEqual([..."abcdefghij"]);
  expect((await measureTask({}, doWork)).offBriefReads).toBeNull();
});

test("Codex code mode is measured from what ran, or from the script where nothing else is logged", async () => {
  const doWork = (session) =>
    session
      .script('await tools.exec_command({cmd: "cat a.ts"})')
      .script("for (const f of files) await tools.exec_command({cmd: 'cat ' + f})", ["cat a.ts", "cat b.ts"])
      .script('await tools.apply_patch("*** Begin Patch\\n*** Update File: a.ts")', [], "Script failed")
      .shell("rg x")
      .script('await tools.apply_patch("*** Begin Patch\\n*** Update File: a.ts")')
      .shell("rg y")
      .record();
  expect(await measureTask({ agent: "codex" }, doWork)).toMatchObject({
    toolCalls: 7,
    looksBeforeFirstEdit: 4,
    filesReadTwice: ["a.ts"],
  });
});

test("a cheap subagent weighs less, in the main model's input price", async () => {
  const doWork = (session) => {
    session.reply({ model: "claude-opus-5", input: 1000, output: 200 });
    session
      .subagent({ model: "claude-haiku-4-5" })
      .turn({ input: 9000, output: 200 })
      .turn({ input: 9000, output: 200 });
  };
  expect(await measureTask({}, doWork)).toMatchObject({
    model: "claude-opus-5",
    cost: 2000 + 20_000 / 5,
    usd: 0.03,
    contextEnd: 1200,
  });
});

test.each([
  ["a cut stream", (session) => session.reply({ output: 1 })],
  [
    "a compaction with no request on record",
    (session) => session.reply().write({ type: "system", subtype: "compact_boundary" }),
  ],
])("%s makes a lower bound", async (_, work) => {
  expect((await measureTask({}, work)).lowerBound).toBe(true);
});

test("prices are fixed when a task is measured, even if it is revised", async () => {
  const app = createTestApplication();
  const { taskId, sessionId } = await app.route();
  const session = app.claude({ id: sessionId, model: "claude-opus-5" }).turn({ input: 1_000_000, output: 0 });
  await app.api.finish(taskId);
  await app.api.patchSettings({ prices: { "claude-opus-5": { input: 1 } } });
  session.subagent().turn({ input: 1_000_000, output: 0 });
  expect((await app.api.task(taskId)).measured.usd).toBe(10);
  expect((await app.usage()).usd).toBe(2);
});
