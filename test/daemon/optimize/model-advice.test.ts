import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile } from "../../support/files.ts";
import { createHomeApplication } from "../../support/homes.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

const [OPUS, SONNET] = ["claude-opus-4-8", "claude-sonnet-4-6"];

/** 300 requests whose prompts grow from 21k to 320k tokens. */
const USAGES = Array.from({ length: 300 }, (_, index) => ({ read: 20_000 + index * 1000, write: 1000 }));

function writeJson(app, path, content) {
  appendToFile(join(app.dir, path), JSON.stringify(content));
  return join(app.dir, path);
}

async function getAdvice(app, agent) {
  await app.sweep();
  return (await app.api.optimize({ agent })).advice[0];
}

describe("Pi", () => {
  function writeSession(app, model, project = "shop") {
    const id = randomUUID();
    const path = join(app.dir, `.pi/agent/sessions/p/t_${id}.jsonl`);
    const write = (entry) =>
      appendToFile(path, `${JSON.stringify({ id: randomUUID(), timestamp: new Date(app.tick()), ...entry })}\n`);
    write({ type: "session", version: 3, id, cwd: join(app.dir, project) });
    write({ type: "message", message: { role: "user" } });
    for (const { read, write: cacheWrite } of USAGES) {
      const usage = { input: 0, cacheRead: read, cacheWrite, output: 200 };
      write({ type: "message", message: { role: "assistant", provider: "anthropic", model, usage } });
    }
    utimesSync(path, app.clock.now() / 1000, app.clock.now() / 1000);
  }

  function createHistory(...models) {
    const prefix = createScratchEnvironment().dir;
    const app = createTestApplication({ PATH: prefix });
    const executable = join(prefix, "pi");
    const library = join(prefix, "node_modules/@earendil-works/pi-ai");
    const installedModels = [OPUS, SONNET].map((id) => [id, { id, contextWindow: 1_000_000 }]);
    appendToFile(executable, "");
    appendToFile(join(library, "package.json"), "{}");
    appendToFile(
      join(library, "dist/providers/data/anthropic.json"),
      JSON.stringify({ messages: Object.fromEntries(installedModels) }),
    );
    for (const model of models) writeSession(app, model);
    writeJson(app, ".pi/agent/models-store.json", {
      anthropic: { models: [OPUS, SONNET].map((id) => ({ id, contextWindow: 2_000_000 })) },
    });
    return { app, executable, file: join(app.dir, ".pi/agent/settings.json") };
  }

  test("apply reserves tokens for the most expensive model alone, and rollback restores the bytes", async () => {
    const { app, file } = createHistory(SONNET, OPUS);
    const original = '{\n\t"compaction": {\n\t\t"keepRecentTokens": 9000\n\t}\n}';
    writeFileSync(file, original);
    const { compactAt, items, measured } = await getAdvice(app, "pi");
    expect(items).toMatchObject([
      { change: `Compact anthropic/${OPUS} at ${compactAt / 1000}k tokens instead of 984k` },
    ]);
    expect(measured.requests).toBe(300);
    await app.api.apply();
    expect(JSON.parse(readFileSync(file, "utf8")).compaction).toEqual({
      keepRecentTokens: 9000,
      modelOverrides: { [`anthropic/${OPUS}`]: { reserveTokens: 1_000_000 - compactAt } },
    });
    await app.api.rollback("c1");
    expect(readFileSync(file, "utf8")).toBe(original);
  });

  test("the trial measures only the sessions on the edited model", async () => {
    const { app } = createHistory(SONNET, OPUS);
    await app.sweep();
    await app.api.apply();
    for (const model of [OPUS, SONNET, OPUS]) writeSession(app, model);
    app.skip(60);
    await app.sweep();
    expect((await app.api.savings()).trials).toMatchObject([{ sessions: { control: 1, treated: 2 } }]);
  });

  test("the reserve counts back from the window in models.json, and the downloaded catalogue alone is not used", async () => {
    const { app, executable } = createHistory(OPUS);
    const modelOverrides = { [OPUS]: { contextWindow: 400_000 } };
    const models = writeJson(app, ".pi/agent/models.json", { providers: { anthropic: { modelOverrides } } });
    const { compactAt, diff } = await getAdvice(app, "pi");
    expect(diff).toEqual([expect.stringContaining(`{"reserveTokens":${400_000 - compactAt}}`)]);
    for (const path of [models, executable]) rmSync(path);
    expect(await getAdvice(app, "pi")).toMatchObject({ diff: [], reason: expect.stringContaining("is unknown") });
  });

  test("a project's reserve for the model is left out of the saving, and its general reserve blocks the edit", async () => {
    const { app } = createHistory(OPUS);
    const savedUsd = (await getAdvice(app, "pi")).items[0].usd;
    writeSession(app, OPUS, "blog");
    const modelOverrides = { [`anthropic/${OPUS}`]: { reserveTokens: 30_000 } };
    const project = writeJson(app, "blog/.pi/settings.json", { compaction: { modelOverrides } });
    const { items, notes } = await getAdvice(app, "pi");
    expect(items[0].usd).toBe(savedUsd);
    expect(notes).toContainEqual(expect.stringContaining(`${project} overrides the edit`));
    writeFileSync(project, JSON.stringify({ compaction: { reserveTokens: 900_000 } }));
    expect(await getAdvice(app, "pi")).toMatchObject({ diff: [], reason: expect.stringContaining(project) });
  });
});

describe("OpenCode", () => {
  function createHistory() {
    const { app, findFile } = createHomeApplication("opencode2-tools");
    const databasePath = findFile("opencode.db");
    using database = new DatabaseSync(databasePath);
    database.prepare("UPDATE session_v2 SET directory = ?").run(join(app.dir, "shop/api"));
    const insert = database.prepare(`
      INSERT INTO session_message (id, session_id, type, seq, time_created, time_updated, data)
      SELECT :id, id, 'assistant', :seq, time_updated + :seq, time_updated + :seq, :data FROM session_v2`);
    database.exec("BEGIN");
    for (const [index, cache] of USAGES.entries()) {
      const data = { model: { id: OPUS, providerID: "anthropic" }, tokens: { input: 0, output: 200, cache } };
      insert.run({ id: `msg_${index}`, seq: 1000 + index, data: JSON.stringify(data) });
    }
    database.exec("COMMIT");
    return { app, databasePath, file: join(app.dir, ".config/opencode/opencode.jsonc") };
  }

  const createLimit = (input) => ({ providers: { anthropic: { models: { [OPUS]: { limit: { input } } } } } });

  test.each([
    ["", (compactAt) => Math.floor(compactAt / 0.85)],
    ['"buffer": "20%"', (compactAt) => compactAt / 0.8],
    ['"reserved": 30000', (compactAt) => compactAt + 30_000],
  ])("with the buffer {%s}, apply sets one model's limit and keeps comments", async (buffer, getLimit) => {
    const { app, file } = createHistory();
    const original = `{\n  // mine\n  "compaction": {${buffer}},\n}`;
    appendToFile(file, original);
    const { compactAt } = await getAdvice(app, "opencode");
    await app.api.apply();
    const entry = JSON.stringify(createLimit(getLimit(compactAt)).providers);
    expect(readFileSync(file, "utf8")).toBe(original.replace("{", `{\n  "providers": ${entry},`));
    await app.api.rollback("c1");
    expect(readFileSync(file, "utf8")).toBe(original);
  });

  test.each([[{}], [{ providers: { anthropic: { name: "A", models: { [OPUS]: {} } } } }]])(
    "after another edit of %j, rollback removes only the objects that apply added",
    async (content) => {
      const { app, file } = createHistory();
      appendToFile(file, JSON.stringify(content));
      await app.sweep();
      await app.api.apply();
      writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), theme: "dark" }));
      await app.api.rollback("c1");
      expect(JSON.parse(readFileSync(file, "utf8"))).toEqual({ ...content, theme: "dark" });
    },
  );

  test("a model that only subagents use gets no trial", async () => {
    const { app, file, databasePath } = createHistory();
    {
      using database = new DatabaseSync(databasePath, { enableForeignKeyConstraints: false });
      database.exec(`
        CREATE TEMP TABLE child AS SELECT * FROM session_v2;
        UPDATE child SET parent_id = id, id = 'ses_child';
        INSERT INTO session_v2 SELECT * FROM child;
        UPDATE session_message SET session_id = 'ses_child' WHERE seq >= 1000`);
    }
    expect(await getAdvice(app, "opencode")).toMatchObject({
      diff: [],
      reason: expect.stringContaining("too little history"),
    });
    expect([(await app.api.apply()).changes, existsSync(file)]).toEqual([[], false]);
  });

  test("a file with version 1's providers is never edited", async () => {
    const { app, file } = createHistory();
    const content = { provider: { anthropic: { options: { apiKey: "dummy" } } } };
    const version1File = writeJson(app, ".config/opencode/opencode.json", content);
    await app.sweep();
    await app.api.apply();
    expect([readFileSync(version1File, "utf8"), existsSync(file)]).toEqual([JSON.stringify(content), true]);
    await app.api.rollback("c1");
    expect(existsSync(file)).toBe(false);
    writeFileSync(file, JSON.stringify(content));
    expect(await getAdvice(app, "opencode")).toMatchObject({ diff: [], reason: expect.stringContaining(file) });
  });

  test.each([
    [createLimit(500_000), "would save at most 0"],
    [{ compaction: { auto: false } }, "would save at most 0"],
    [{ compaction: { buffer: "80%" } }, "shop/opencode.json would be subtracted"],
  ])("nothing is edited for sessions below a project with %j", async (content, reason) => {
    const { app } = createHistory();
    writeJson(app, "shop/opencode.json", content);
    expect(await getAdvice(app, "opencode")).toMatchObject({ diff: [], reason: expect.stringContaining(reason) });
  });

  test("version 1's sessions are refused by name", async () => {
    const { app } = createHomeApplication("opencode-tools");
    expect((await getAdvice(app, "opencode")).reason).toContain("OpenCode 1 has no compaction setting");
  });
});
