import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createNotesApplication } from "../../support/notes.ts";
import { runCli } from "../../support/process.ts";

test("the score counts only notes that were new to the context, and prices their reading", async () => {
  const { app, cwd, note } = await createNotesApplication();
  const readNote = (name, more) => ["Read", { file_path: note(name), ...more }, { result: "x".repeat(700) }];
  const session = app.claude({ cwd });
  session
    .prompt("a chargeback reverses what?")
    .tool(...readNote("refunds.md"))
    .reply({ read: 1000 });
  session
    .prompt("say it again")
    .tool(...readNote("refunds.md", { limit: 5 }))
    .reply({ read: 1000 });
  session
    .prompt("ship it")
    .tool(...readNote("deploy.md"))
    .reply({ read: 1000 });
  const codex = app.codex({ cwd }).begin();
  codex.write("event_msg", { type: "user_message", message: "roll out the canary" });
  codex.shell("cat docs/deploy.md src/a.ts", "x".repeat(700)).record().end();
  const gone = app
    .claude({ cwd })
    .prompt("ledger")
    .tool(...readNote("ledger.md"));
  await app.sweep();
  rmSync(gone.path);

  const { measured, modelled } = await app.api.scoreNotes({ agent: "claude" });
  expect(measured).toMatchObject({
    prompts: 2,
    hits: 1,
    hitRate: 0.5,
    unscored: 1,
    whole: { reads: 3 },
    sectioned: { reads: 1 },
  });
  // Each is 200 tokens, written once. The first is then read by 4 more requests, and the sectioned one by 2.
  expect(modelled).toMatchObject({ whole: { cost: 3 * 250 + 4 * 20 }, sectioned: { cost: 250 + 2 * 20 } });
  expect((await app.api.scoreNotes({ agent: "codex" })).measured).toMatchObject({
    hits: 1,
    whole: { resultBytes: 350 },
  });
  expect((await runCli(app.env, "notes", "score")).stdout).toContain(
    "of 3 prompts after which the agent opened a new note, 2 had it",
  );
});
