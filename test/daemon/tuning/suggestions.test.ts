import { describe, expect, test } from "vitest";
import { defaultSettings } from "../../../proto/settings.ts";
import { createTestApplication } from "../../support/application.ts";
import { runCliJson } from "../../support/process.ts";
import { readSettings, repeatAction } from "../../support/tuning.ts";

describe("suggestions", () => {
  async function runHabitualTasks() {
    const app = createTestApplication();
    await repeatAction(10, async (i) => {
      const { taskId, sessionId } = await app.route({ lane: "api", sessions: [], brief: { files: ["a.ts"] } });
      const session = app.claude({ id: sessionId }).prompt();
      const addRead = (file_path) =>
        session.tool("Read", { file_path }, { read: 20_000, output: 0, result: "x".repeat(2500) });
      session.tool("Grep", { pattern: "x" }, { read: 20_000, output: 0, result: "" });
      for (const path of ["schema.ts", "a.ts", "a.ts", `only-${i}.ts`]) addRead(path);
      return app.api.finish(taskId, { questions: i < 4 ? 1 : 0 });
    });
    const buildTestFinding = async (kind) =>
      (await app.api.suggestions()).suggestions.filter((suggestion) => suggestion.kind === kind);
    return { app, find: buildTestFinding };
  }

  test("come with evidence and a ceiling", async () => {
    const { find } = await runHabitualTasks();
    // Each task makes five requests of 2,000. One is the search; another reads 1,000 tokens again, for one more request.
    expect(await find("brief")).toMatchObject([
      { subject: "schema.ts", evidence: "read off-brief in 10 of its 10 briefed tasks", ceiling: 0.2 },
    ]);
    expect(await find("readTwice")).toMatchObject([{ subject: "a.ts", ceiling: (2000 + 1250 + 100) / 10_000 }]);
    expect(await find("questions")).toMatchObject([
      { lane: "api", evidence: "4 questions in 4 of its 10 tasks", ceiling: 0.4 },
    ]);
    expect(await find("guess")).toMatchObject([{ subject: "guessRequests", patch: { guessRequests: 5 }, ceiling: 0 }]);
  });

  test("stay accepted if a dismissal's scan ran before the acceptance", async () => {
    const { app, find } = await runHabitualTasks();
    const [{ id }] = await find("brief");
    const [acceptance, dismissal] = await Promise.allSettled([app.api.accept(id), app.api.dismiss(id)]);
    expect([acceptance.value?.state, dismissal.reason?.code]).toEqual(["accepted", "conflict"]);
    expect(await find("brief")).toMatchObject([{ state: "accepted" }]);
  });

  test("change nothing until they are accepted, and stay dismissed", async () => {
    const { app, find } = await runHabitualTasks();
    const [[brief], [guess], [twice]] = await Promise.all(["brief", "guess", "readTwice"].map(find));
    expect(await app.api.settings()).toEqual(defaultSettings);
    await app.api.accept(brief.id);
    expect((await runCliJson(app.env, "suggestions", "accept", guess.id)).state).toBe("accepted");
    await app.api.dismiss(twice.id);
    expect(readSettings(app)).toEqual({ briefTemplates: { "/srv/shop": { api: ["schema.ts"] } }, guessRequests: 5 });
    // Ratios taken against the old guess would scale the new one wrongly.
    const answer = { briefTemplate: ["schema.ts"], estimates: { handoff: { raw: 35_000, ratio: null } } };
    expect(await app.route({ lane: "api", sessions: [], dryRun: true })).toMatchObject(answer);
    await app.restart();
    expect((await app.api.suggestions()).suggestions.filter(({ state }) => state === "open")).toMatchObject([
      { kind: "questions" },
    ]);
  });
});
