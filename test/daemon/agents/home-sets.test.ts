import { appendFileSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile } from "../../support/files.ts";
import { createHomeApplication, listFiles, readExpected } from "../../support/homes.ts";
import { runCli } from "../../support/process.ts";
import { HOMES_DIRECTORY, homeNames } from "../../support/scratch.ts";

const editFile = (path, edit) => writeFileSync(path, edit(readFileSync(path, "utf8")));

describe.each(homeNames)("%s", (name) => {
  const { requests, tokens, billed } = readExpected(name);
  const home = join(HOMES_DIRECTORY, name, "home");

  test("counts exactly, whole and a second time, and stores no text", async () => {
    const { app } = createHomeApplication(name);
    expect(await app.usage()).toMatchObject({ requests, tokens, ...(billed && { lowerBound: true }) });
    const rowCounts = ["requests", "calls", "turns", "compactions"].map((kind) => app.rows(kind).length);
    // A new inode makes each file be read from its start.
    for (const path of listFiles(app.dir).filter((file) => !file.startsWith(app.env.RECKON_HOME))) {
      writeFileSync(`${path}.new`, readFileSync(path));
      renameSync(`${path}.new`, path);
    }
    expect(await app.usage()).toMatchObject({ requests, tokens });
    expect(["requests", "calls", "turns", "compactions"].map((kind) => app.rows(kind).length)).toEqual(rowCounts);
    expect(await app.api.health()).toMatchObject({ damagedLines: 0, unreadable: [], unknownFormats: [] });
    expect(app.rows("compactions")).toHaveLength(name.endsWith("compaction") ? 1 : 0);
    expect(readFileSync(join(app.env.RECKON_HOME, "store/data.mdb"), "latin1")).not.toMatch(
      /Read a\.txt|Rename beta|Reply \d|Planning|alpha\n|gamma/,
    );
  });

  test.skipIf(name.startsWith("opencode"))("counts exactly when its files grow in random pieces", async () => {
    const app = createTestApplication();
    let seed = name.length;
    const drawInteger = (limit) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % limit;
    };
    const pending = listFiles(home).map((path) => ({ path: path.replace(home, app.dir), bytes: readFileSync(path) }));
    while (pending.length > 0) {
      // Qwen Code writes a run's totals last.
      const ready = pending.filter(({ path }) => pending.length === 1 || !path.endsWith("usage_record.jsonl"));
      const file = ready[drawInteger(ready.length)];
      const length = 1 + drawInteger(3000);
      appendToFile(file.path, file.bytes.subarray(0, length));
      file.bytes = file.bytes.subarray(length);
      if (file.bytes.length === 0) pending.splice(pending.indexOf(file), 1);
      await app.sweep();
    }
    expect(await app.usage()).toMatchObject({ requests, tokens });
  });
});

test.each(homeNames.filter((name) => name.endsWith("tools")))("%s has one turn with its calls", async (name) => {
  const { app } = createHomeApplication(name);
  await app.sweep();
  const path = "/home/dev/proj/a.txt";
  expect(app.rows("calls")).toMatchObject([
    { kind: "read", reads: [path], ok: true },
    { kind: "edit", writes: [path], ok: true },
    { shell: true, ok: true },
  ]);
  const [session] = app.store.threads.listRecentSessions(name.replace(/\d?-.*/, ""));
  expect(session).toMatchObject({ cwd: "/home/dev/proj", turnInProgress: false, rowCounts: { turns: 1 } });
  expect(session.contextState.context).toBeGreaterThan(10_000);
});

test("Gemini CLI's single-document sessions count once beside their resumed copies", async () => {
  const { app, findFile } = createHomeApplication("gemini-tools");
  const [path, { requests, tokens }] = [findFile(".jsonl"), readExpected("gemini-tools")];
  const text = readFileSync(path, "utf8");
  const [header, ...lines] = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  writeFileSync(path.slice(0, -1), JSON.stringify({ ...header, messages: lines.filter(({ id }) => id) }, null, 2));
  rmSync(path);
  expect(await app.usage()).toMatchObject({ requests, tokens });
  writeFileSync(path, text);
  expect(await app.usage()).toMatchObject({ requests, tokens });
});

test("Qwen Code's requests with equal counts are each counted", async () => {
  const { app, findFile } = createHomeApplication("qwen-tools");
  const log = findFile("2027-01.jsonl");
  const [line] = readFileSync(log, "utf8").split("\n");
  appendFileSync(log, `${JSON.stringify({ ...JSON.parse(line), id: "retry", executionId: "retry" })}\n`);
  expect((await app.usage()).requests).toBe(readExpected("qwen-tools").requests + 1);
});

test.each([
  ["pi-tools", ".jsonl", '"version":3', '"version":4'],
  ["copilot-tools", "events.jsonl", /session\.usage_record/g, "session.other"],
  ["gemini-tools", ".jsonl", /"input":/g, '"prompt":'],
  ["qwen-tools", "2027-01.jsonl", /"schemaVersion":1/g, '"schemaVersion":2'],
])("an unknown format in %s is a problem in doctor", async (name, suffix, from, to) => {
  const { app, findFile } = createHomeApplication(name);
  editFile(findFile(suffix), (text) => text.replace(from, to));
  await app.sweep();
  expect((await app.api.health()).unknownFormats).toMatchObject([{ path: findFile(suffix) }]);
  expect(await runCli(app.env, "doctor")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("upgrade reckon"),
  });
});

test.each([
  ["ollama", "local", 0],
  ["github-copilot", "subscription", 0.0434235],
])("a model of the provider %s says how it is paid", async (provider, billing, usd) => {
  const { app, findFile } = createHomeApplication("pi-tools");
  editFile(findFile(".jsonl"), (text) => text.replaceAll('"provider":"anthropic"', `"provider":"${provider}"`));
  expect(await app.usage()).toMatchObject({
    usd,
    notBilledByToken: [{ model: `${provider}/claude-sonnet-4-6`, billing }],
  });
});

test("an agent that is not installed is not listed, and optimize refuses one with no setting", async () => {
  const app = createTestApplication();
  expect((await app.api.health()).folders).toHaveLength(3);
  await expect(app.api.optimize({ agent: "copilot" })).rejects.toThrow("copilot has no compaction setting");
});

test("a Pi session counts once across its migration from version 1", async () => {
  const { app, findFile } = createHomeApplication("pi-subagent");
  const [path, { requests, tokens }] = [findFile(".jsonl"), readExpected("pi-subagent")];
  const text = readFileSync(path, "utf8");
  writeFileSync(path, text.replace('"version":3,', "").replaceAll(/"id":"[\da-f]{8}",/g, ""));
  expect(await app.usage()).toMatchObject({ requests, tokens });
  writeFileSync(path, text);
  expect(await app.usage()).toMatchObject({ requests, tokens });
  expect(app.rows("turns")).toHaveLength(1);
});

test("Qwen Code's run totals give the requests that its transcript lacks, even with no telemetry", async () => {
  const { app, findFile } = createHomeApplication("qwen-compaction");
  for (const suffix of ["2027-01.jsonl", ".telemetry.json"]) rmSync(findFile(suffix));
  const { requests, tokens } = readExpected("qwen-compaction");
  expect(await app.usage()).toMatchObject({ requests, tokens });
  const [session] = app.store.threads.listRecentSessions("qwen");
  expect((await app.api.sessionReport(session.id)).subagents).toMatchObject([{ usage: { requests: 3 } }]);
});

test("doctor finds no format problem in a healthy OpenCode database", async () => {
  const { app, findFile } = createHomeApplication("opencode-fork");
  using database = new DatabaseSync(findFile("opencode.db"));
  database.exec("CREATE TABLE padding AS SELECT zeroblob(100000)");
  expect((await runCli(app.env, "doctor")).stdout).toMatch(/^ok +format/m);
});
