import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { zstdDecompressSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";

const COMMAND_PATH = join(import.meta.dirname, "../../dist/bin/reckon.cjs");
const FIXTURE_DIRECTORY = join(import.meta.dirname, "../stores/format-2");
const STARTUP_TIMEOUT_MS = 30_000;

const expected = JSON.parse(readFileSync(join(FIXTURE_DIRECTORY, "expected.json"), "utf8"));

/** Replaces each number in `value` with a matcher that tolerates floating-point rounding. */
function approximateNumbers(value) {
  if (typeof value === "number") return expect.closeTo(value, 6);
  if (Array.isArray(value)) return value.map(approximateNumbers);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, approximateNumbers(field)]));
}

/** Objects in `actual` may have additional fields. Arrays must have the same length and order. */
function expectMatch(actual, expectedValue, message = undefined) {
  expect(actual, message).toMatchObject(approximateNumbers(expectedValue));
}

/** The order of groups is a ranking, not stored data. */
const sortGroups = (answer) =>
  answer.groups
    ? { ...answer, groups: answer.groups.toSorted((a, b) => `${a.key}`.localeCompare(`${b.key}`)) }
    : answer;

/** Which pairs a sample holds is not stored data either. */
const normalizeAnswer = (answer) =>
  answer.measured?.sample
    ? { ...answer, measured: { ...answer.measured, sample: answer.measured.sample.length } }
    : sortGroups(answer);

function convertTableToObjects({ columns, rows }) {
  return rows.map((row) => Object.fromEntries(row.map((value, index) => [columns[index], value])));
}

/** Unpacks the fixture into a scratch home that has no transcripts, for the tests of the current suite. */
function useReleasedStore() {
  let home = "";
  let daemon = null;

  function getEnvironment() {
    return {
      PATH: process.env.PATH,
      HOME: home,
      TZ: "UTC",
      RECKON_HOME: join(home, "reckon"),
      CLAUDE_CONFIG_DIR: join(home, "claude"),
      CODEX_HOME: join(home, "codex"),
      RECKON_OFFLINE: "1",
    };
  }

  async function runCommand(...args) {
    const options = { env: getEnvironment(), cwd: home };
    return (await promisify(execFile)(process.execPath, [COMMAND_PATH, ...args], options)).stdout;
  }

  /** Sends a POST if there is a `body`, and otherwise a GET. */
  async function sendRequest(path, body = undefined) {
    const socketPath = join(home, "reckon/reckon.sock");
    const outgoing = request({ socketPath, path, method: body ? "POST" : "GET", agent: false });
    const [response] = await once(outgoing.end(JSON.stringify(body)), "response");
    return response;
  }

  async function fetchJson(path, body = undefined) {
    const response = await sendRequest(path, body);
    const answer = await json(response);
    if (response.statusCode >= 300) throw new Error(`${path}: HTTP ${response.statusCode} ${JSON.stringify(answer)}`);
    return answer;
  }

  async function startDaemon() {
    const options = { env: getEnvironment(), cwd: home, stdio: ["ignore", "ignore", "inherit"] };
    const child = spawn(process.execPath, [COMMAND_PATH, "serve", "--port", "0"], options);
    daemon = { child, closed: once(child, "close") };
    await vi.waitFor(async () => expect((await fetchJson("/health")).status).toBe("ready"), STARTUP_TIMEOUT_MS);
  }

  async function stopDaemon() {
    daemon?.child.kill();
    await daemon?.closed;
  }

  beforeAll(() => {
    home = mkdtempSync(join(tmpdir(), "reckon-"));
    mkdirSync(join(home, "reckon/store"), { recursive: true, mode: 0o700 });
    const data = zstdDecompressSync(readFileSync(join(FIXTURE_DIRECTORY, "data.mdb.zst")));
    writeFileSync(join(home, "reckon/store/data.mdb"), data, { mode: 0o600 });
    for (const name of ["settings.json", "tune.log"])
      copyFileSync(join(FIXTURE_DIRECTORY, name), join(home, "reckon", name));
  });

  afterAll(async () => {
    await stopDaemon();
    rmSync(home, { recursive: true, force: true });
  });

  const readHomeFile = (name) => readFileSync(join(home, "reckon", name), "utf8");
  return { runCommand, sendRequest, fetchJson, startDaemon, stopDaemon, readHomeFile };
}

describe("a format 2 store, opened first by a command", () => {
  const store = useReleasedStore();

  test("has the usage totals", async () => {
    expectMatch(JSON.parse(await store.runCommand("usage", "--json")), expected.answers["/usage"]);
  });

  test.each([
    ["requests", "at"],
    ["tasks", "routedAt"],
  ])("exports all %s", async (table, timeColumn) => {
    const sortByTime = (rows) => rows.toSorted((a, b) => a[timeColumn].localeCompare(b[timeColumn]));
    const lines = (await store.runCommand("export", table, "--host", "fixture")).trimEnd().split("\n");
    const actualRows = lines.map((line) => JSON.parse(line));
    expectMatch(sortByTime(actualRows), sortByTime(convertTableToObjects(expected.exported[table])));
  });
});

describe("a format 2 store, opened first by the daemon", () => {
  const store = useReleasedStore();
  beforeAll(store.startDaemon, 2 * STARTUP_TIMEOUT_MS);

  const paths = Object.keys(expected.answers);
  const isTaskRequestsPath = (path) => path.endsWith("/requests");

  test.each(paths.filter((path) => !isTaskRequestsPath(path)))("answers GET %s", async (path) => {
    expectMatch(normalizeAnswer(await store.fetchJson(path)), normalizeAnswer(expected.answers[path]));
  });

  test("has the requests of every task", async () => {
    for (const path of paths.filter(isTaskRequestsPath))
      expectMatch(await store.fetchJson(path), expected.answers[path], path);
  });

  test("has the decisions on suggestions", async () => {
    const { suggestions } = await store.fetchJson("/suggestions");
    const decisions = suggestions.filter(({ state }) => state !== "open");
    expectMatch(decisions, expected.decisions);
  });

  test("streams every stored event", async () => {
    const expectedEvents = convertTableToObjects(expected.events);
    const response = await store.sendRequest("/events?since=2026-01-01");
    const events = [];
    for await (const line of createInterface({ input: response })) {
      if (line.startsWith("data: ")) events.push(JSON.parse(line.slice("data: ".length)));
      if (events.at(-1)?.id >= expectedEvents.at(-1).id) break;
    }
    response.destroy();
    expectMatch(events, expectedEvents);
  });

  test("leaves the settings and the tuning log unchanged", () => {
    const readFixtureFile = (name) => readFileSync(join(FIXTURE_DIRECTORY, name), "utf8");
    expect(JSON.parse(store.readHomeFile("settings.json"))).toMatchObject(JSON.parse(readFixtureFile("settings.json")));
    expect(store.readHomeFile("tune.log")).toBe(readFixtureFile("tune.log"));
  });
});

describe("a format 2 store in further use", () => {
  const store = useReleasedStore();
  beforeAll(store.startDaemon, 2 * STARTUP_TIMEOUT_MS);

  test("repeats the answer to a stored idempotency key", async () => {
    expectMatch(await store.fetchJson("/route", expected.repeatedRoute.request), expected.repeatedRoute.answer);
  });

  test("finishes the open task, estimates a new one from the stored history, and keeps both after a restart", async () => {
    const { finishedTask, newRoute } = expected;
    expectMatch(await store.fetchJson(`/tasks/${finishedTask.id}/finish`, {}), finishedTask);
    const answer = await store.fetchJson("/route", newRoute.request);
    expectMatch(answer, newRoute.answer);

    await store.stopDaemon();
    await store.startDaemon();
    const { tasks } = await store.fetchJson("/tasks?limit=1000");
    expect(tasks).toHaveLength(expected.exported.tasks.rows.length + 1);
    expectMatch(tasks.slice(0, 2), [{ id: answer.taskId, state: "routed" }, finishedTask]);
    expectMatch(await store.fetchJson("/usage"), expected.answers["/usage"]);
  });
});
