import { readFileSync, rmSync } from "node:fs";
import { basename, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { createDispatcher } from "../../../daemon/app/dispatcher.ts";
import { runToCompletion } from "../../../daemon/base/time-slicing.ts";
import { NoteIndex } from "../../../daemon/notes/note-index.ts";
import { appendToFile, listFiles } from "../../support/files.ts";
import { createNotesApplication } from "../../support/notes.ts";
import { runCliJson } from "../../support/process.ts";

describe("suggestions", () => {
  test("are ranked by BM25 in any of three languages, and follow the disk", async () => {
    const { app, cwd, note } = await createNotesApplication();
    const listNames = async (text) =>
      (await app.api.suggestNotes({ text, cwd })).notes.map(({ path }) => basename(path));
    expect(await listNames("the chargeback in the ledger")).toEqual(["refunds.md", "ledger.md"]);
    expect(await listNames("como se hace la ANULACION")).toEqual(["facturas.md"]);
    expect(await listNames("怎么做数据库迁移")).toEqual(["部署.md"]);
    expect(await listNames("what is the weather")).toEqual([]);
    rmSync(note("refunds.md"));
    for (let i = 0; i < 6; i++) appendToFile(note(`new-${i}.md`), "chargeback");
    expect(await listNames("chargeback")).toEqual(Array(4).fill(expect.stringMatching(/^new/)));

    const { notes } = await runCliJson(app.env, "notes", "suggest", "--dir", "shop/docs", "canary");
    expect(notes).toEqual([{ path: note("deploy.md"), score: expect.any(Number), tokens: 18 }]);
    expect(notes).toEqual((await app.api.suggestNotes({ text: "canary", cwd })).notes);
  });

  test("by the hook use four prompts, skip notes in the context, stay short or empty, and store no prompt", async () => {
    const { app, cwd, note } = await createNotesApplication();
    const [session, call] = [app.claude({ cwd }), createDispatcher(app.application)];
    const getHint = async (prompt, sessionId = session.id) => {
      await app.sweep();
      return (await call("hook", { event: "UserPromptSubmit", sessionId, cwd, prompt })).hookSpecificOutput
        ?.additionalContext;
    };
    expect(await getHint("please fix the whole thing, zyzzyva")).toBeUndefined();
    expect(await getHint("a chargeback reverses what?")).toBe("Notes that may help (tokens): docs/refunds.md (~21)");
    expect(await getHint("go on")).toBeUndefined();
    const compactSession = () => session.write({ type: "system", subtype: "compact_boundary" });
    compactSession().prompt().tool("Bash", { command: "reckon notes section docs/refunds.md Refunds" });
    expect(await getHint("and then")).toBeUndefined();
    expect(
      [compactSession() && (await getHint("well?")), compactSession() && (await getHint("so?"))].map(Boolean),
    ).toEqual([true, false]);
    expect(await getHint("see @docs/deploy.md about the canary fleet")).toBeUndefined();
    // A session that the daemon has not followed has its earlier prompts in its transcript.
    expect(await getHint("go on", app.claude({ cwd }).prompt("about refunds").reply().id)).toContain("refunds.md");
    const resumed = app.claude({ cwd }).prompt("about refunds").reply().id;
    await call("hook", { event: "SessionStart", sessionId: resumed, cwd, cause: "startup" });
    expect(await getHint("go on", resumed)).toContain("refunds.md");

    for (let i = 0; i < 4; i++) appendToFile(note(`${"a-long-name-".repeat(5)}${i}.md`), `kumquat${i} `.repeat(9));
    await app.api.suggestNotes({ text: "", cwd });
    const long = await getHint("kumquat0 kumquat1 kumquat2 kumquat3", "other");
    expect([long.match(/\.md/g).length, long.length <= 200]).toEqual([2, true]);
    await app.api.patchSettings({ suggestNotes: false });
    expect(await getHint("a chargeback reverses what?")).toBeUndefined();
    for (const path of listFiles(app.env.RECKON_HOME)) expect(readFileSync(path).includes("zyzzyva")).toBe(false);
  });
});

test("on this project's manual, questions find their page and off-topic prompts find none", () => {
  const index = new NoteIndex([resolve("docs")]);
  runToCompletion(index.refresh(() => false));
  const findNotes = (...prompts) =>
    index.findRelevantNotes(prompts, new Set()).map(({ path }) => basename(path, ".md"));
  expect(
    findNotes("let me know when you're done", "that didn't work, try again please", "anything else?", "ok thanks"),
  ).toEqual([]);
  for (const [prompt, page] of [
    ["what is a regime", "reports"],
    ["fix the status line", "interactive"],
    ["how do I restore a backup?", "operations"],
  ])
    expect(findNotes("hello", prompt)).toContain(page);
});
