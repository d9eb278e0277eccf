import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import { CodexSession, PROJECT, writeBacklog } from "../support/agents.ts";
import { appendToFile } from "../support/files.ts";
import { createSession, parseLines } from "../support/live-session.ts";
import { CLI_PATH, runCli, runCliJson, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

describe("export", () => {
  test.each([true, false])("requests add up to the usage (daemon: %s)", async (served) => {
    const { env } = createScratchEnvironment();
    const session = createSession(env, { model: "claude-opus-5" });
    for (let i = 0; i < 300; i++) session.turn({ input: i, read: 50 });
    session.subagent().turn();
    appendToFile(session.path.replace(session.id, "fork"), readFileSync(session.path));
    new CodexSession(env, Date.now).turn();
    if (served) await spawnDaemon(env);
    const rows = parseLines((await runCli(env, "export", "requests")).stdout).map((line) => JSON.parse(line));
    const csv = parse((await runCli(env, "export", "requests", "--format", "csv")).stdout, { columns: true });
    const usage = await runCliJson(env, "usage");
    for (const table of [rows, csv]) {
      const sumField = (column) => table.reduce((total, row) => total + Number(row[column]), 0);
      expect([table.length, sumField("input"), table[0].host]).toEqual([302, usage.tokens.input, hostname()]);
      expect(sumField("usd")).toBeCloseTo(usage.usd, 9);
    }
    expect(Object.keys(csv[0])).toEqual(Object.keys(rows[0]));
    expect((await runCli(env, "export", "requests", "--until", "1h")).stdout).toBe("");
  });

  test("a reader that stalls does not make the store grow, and still gets each row once", async () => {
    const { env } = createScratchEnvironment();
    const { requests } = writeBacklog(env, 15);
    const { client } = await spawnDaemon(env);
    const child = spawn(process.execPath, [CLI_PATH, "export", "requests"], { env });
    await once(child.stdout, "readable");
    const getStoreSize = () => statSync(join(env.RECKON_HOME, "store/data.mdb")).size;
    const before = getStoreSize();
    for (let i = 0; i < 100; i++) await client.cancel((await client.route({ cwd: PROJECT })).taskId);
    expect(getStoreSize() - before).toBeLessThan(2e6);
    expect(parseLines(await textOf(child.stdout))).toHaveLength(requests);
  });

  test("a label stays text, and what was not measured stays empty", async () => {
    const { env } = createScratchEnvironment();
    const { client } = await spawnDaemon(env);
    const labels = ["=1+1", "@SUM(A1)", "-2", 'a;=1,"b"\nc', "修\u009b31m"];
    for (const label of labels) await client.route({ cwd: PROJECT, label });
    const { stdout } = await runCli(env, "export", "tasks", "--format", "csv", "--host", "+a");
    expect(parse(stdout, { columns: true })).toMatchObject(
      ["'=1+1", "'@SUM(A1)", "'-2", ...labels.slice(3)].map((label) => ({ host: "'+a", label, cost: "", usd: "" })),
    );
    const ndjson = (await runCli(env, "export", "tasks")).stdout;
    expect(parseLines(ndjson).map((line) => JSON.parse(line))).toMatchObject(
      labels.map((label) => ({ label, cost: null })),
    );
    expect(ndjson + (await runCli(env, "tasks", "--json")).stdout).not.toContain("\u009b");
  });
});
