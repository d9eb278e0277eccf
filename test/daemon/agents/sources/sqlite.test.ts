import { copyFileSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test } from "vitest";
import { SCHEMAS } from "../../../../daemon/agents/opencode/schemas.ts";
import { readDatabaseBatches } from "../../../../daemon/agents/sources/sqlite.ts";
import { createHomeApplication, listFiles, readExpected } from "../../../support/homes.ts";
import { runCliJson } from "../../../support/process.ts";
import { homeNames } from "../../../support/scratch.ts";

function openAsAgent(path) {
  const database = new DatabaseSync(path, { enableForeignKeyConstraints: false });
  onTestFinished(() => database.isOpen && database.close());
  database.exec(
    "PRAGMA journal_mode = WAL; CREATE TABLE credential (value); INSERT INTO credential VALUES ('zqCANARY')",
  );
  return database;
}

const readDirectory = (directory) => listFiles(directory).map((path) => [path, readFileSync(path, "base64")]);

test.each(homeNames.filter((name) => name.startsWith("opencode")))(
  "%s counts exactly when its rows arrive one by one in the log",
  async (name) => {
    const { app, findFile } = createHomeApplication(name);
    const database = openAsAgent(findFile("opencode.db"));
    const hasTable = (table) => database.prepare("SELECT 1 FROM sqlite_master WHERE name = ?").get(table);
    const schemas = SCHEMAS.filter(({ sessionTable }) => hasTable(sessionTable));
    for (const { sessionTable, messageTable } of schemas)
      for (const table of [sessionTable, messageTable])
        database.exec(`CREATE TEMP TABLE pending_${table} AS SELECT * FROM ${table}; DELETE FROM ${table}`);
    await app.sweep();
    // After an upgrade, version 1's rows come first, and then their copies.
    for (const { sessionTable, messageTable } of schemas)
      for (const { id, session_id } of database
        .prepare(`SELECT * FROM pending_${messageTable} ORDER BY time_created`)
        .all()) {
        database.exec(`
        INSERT OR IGNORE INTO ${sessionTable} SELECT * FROM pending_${sessionTable} WHERE id = '${session_id}';
        INSERT INTO ${messageTable} SELECT * FROM pending_${messageTable} WHERE id = '${id}';
        UPDATE ${messageTable} SET time_updated = ${Date.now()} WHERE id = '${id}';
        UPDATE ${sessionTable} SET time_updated = ${Date.now() - 3_600_000}`);
        await app.sweep();
      }
    const { requests, tokens } = readExpected(name);
    expect(await app.usage()).toMatchObject({ requests, tokens });
    expect(readFileSync(join(app.env.RECKON_HOME, "store/data.mdb")).includes("zqCANARY")).toBe(false);
  },
);

test.each([[[]], [["-wal"]], [["-wal", "-shm"]]])(
  "a database with %j is read, and left as it was",
  async (suffixes) => {
    const { app, findFile } = createHomeApplication("opencode-tools");
    const path = findFile("opencode.db");
    const copy = join(app.dir, "copy.db");
    copyFileSync(path, copy);
    openAsAgent(copy).exec("DELETE FROM message WHERE rowid = (SELECT max(rowid) FROM message)");
    for (const suffix of ["", ...suffixes]) copyFileSync(copy + suffix, path + suffix);
    const before = readDirectory(dirname(path));
    expect((await runCliJson(app.env, "usage")).requests).toBe(suffixes.length > 0 ? 3 : 4);
    expect(readDirectory(dirname(path))).toEqual(before);
  },
);

test("another process reads while the agent is in a write transaction", async () => {
  const { app, findFile } = createHomeApplication("opencode-tools");
  const database = openAsAgent(findFile("opencode.db"));
  database.exec("BEGIN IMMEDIATE; DELETE FROM message");
  expect((await runCliJson(app.env, "usage")).requests).toBe(4);
});

test("a reader cannot read a table that its source does not list", async () => {
  const { findFile } = createHomeApplication("opencode-tools");
  const path = findFile("opencode.db");
  openAsAgent(path).close();
  const readChanges = (database) => database.prepare("SELECT * FROM credential").all();
  const source = { allowedTables: ["session"], createReader: async () => ({ readChanges }) };
  const batches = readDatabaseBatches(source, { root: dirname(path), path }, undefined, () => Infinity);
  await expect(batches.next()).rejects.toThrow("prohibited");
});

test("an unknown version of OpenCode's tables is reported", async () => {
  const { app, findFile } = createHomeApplication("opencode2-tools");
  openAsAgent(findFile("opencode.db")).exec("ALTER TABLE session_v2 RENAME TO session_v3");
  await app.sweep();
  expect((await app.api.health()).unknownFormats).toHaveLength(1);
});

test("the title request of a run that was killed is counted", async () => {
  const { app, findFile } = createHomeApplication("opencode2-tools");
  openAsAgent(findFile("opencode.db")).exec(`
    DELETE FROM session_message WHERE type = 'idle';
    UPDATE session_v2 SET time_created = time_created - 1e10, time_updated = time_updated - 1e10;
    UPDATE session_message SET time_created = time_created - 1e10, data = json_set(data, '$.time.completed', time_created - 1e10)`);
  expect((await app.usage()).requests).toBe(readExpected("opencode2-tools").requests);
});
