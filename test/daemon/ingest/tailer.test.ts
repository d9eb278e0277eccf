import {
  cpSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { ingestFiles } from "../../../daemon/ingest/ingest.ts";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile, listFiles } from "../../support/files.ts";
import { FIXTURES_DIRECTORY, fixtureNames } from "../../support/scratch.ts";

/** All that the ledger knows, without the numbers and file times that depend on arrival order. */
function dumpStore({ store }) {
  const threads = {};
  for (let threadNumber = 1; store.threads.get(threadNumber); threadNumber++) {
    const { id, parent, cwd, firstAt, lastAt, turnInProgress, contextState, window, reportedTotals } =
      store.threads.get(threadNumber);
    const [requests, calls, turns, compactions] = ["requests", "calls", "turns", "compactions"].map((kind) =>
      store.history[kind].list(threadNumber),
    );
    // A copy only marks a place in a fork's context; its figures are the owner's.
    const own = requests.map((row) => (row.isCopy ? "copy" : row));
    threads[id] = {
      parent,
      cwd,
      firstAt,
      lastAt,
      turnInProgress,
      contextState,
      window,
      reportedTotals,
      own,
      calls,
      turns,
      compactions,
    };
  }
  return { threads, damaged: store.cursors.listDamagedFiles().length };
}

test("a transcript appended in arbitrary chunks, with restarts between, gives the same store as one read", async () => {
  const step = fc.record({ file: fc.nat(), bytes: fc.integer({ min: 1, max: 3000 }), restart: fc.boolean() });
  // A reverted or continued thread's two files are written one after the other, never side by side.
  const names = fixtureNames.filter((name) => name !== "codex-revert" && name !== "codex-continuation-page");
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...names),
      fc.array(step, { minLength: 8, maxLength: 25 }),
      async (name, steps) => {
        const [cold, live] = [createTestApplication(), createTestApplication()];
        cpSync(join(FIXTURES_DIRECTORY, name), cold.dir, { recursive: true });
        await cold.sweep();

        const files = listFiles(join(FIXTURES_DIRECTORY, name))
          .filter((path) => /\.jsonl/.test(path) && !path.includes("/earlier/"))
          .map((path) => ({ path: path.replace(join(FIXTURES_DIRECTORY, name), live.dir), rest: readFileSync(path) }));
        for (const { file, bytes, restart } of steps) {
          const target = files[file % files.length];
          appendToFile(target.path, target.rest.subarray(0, bytes));
          target.rest = target.rest.subarray(bytes);
          await live.sweep();
          if (restart) await live.restart();
        }
        for (const { path, rest } of files) appendToFile(path, rest);
        await live.sweep();
        expect(dumpStore(live)).toEqual(dumpStore(cold));
      },
    ),
    { numRuns: 60 },
  );
});

test("a partial line is not parsed until it is complete, even if it ends inside a character", async () => {
  const app = createTestApplication();
  const session = app.claude().prompt();
  const line = Buffer.from(session.line(session.replyFields({ content: [{ type: "text", text: "☃\u2028" }] })));
  const cut = line.indexOf("☃") + 1;
  appendToFile(session.path, line.subarray(0, cut));
  expect((await app.usage()).requests).toBe(0);
  appendToFile(session.path, line.subarray(cut));
  expect((await app.usage()).requests).toBe(1);
  expect((await app.api.health()).damagedLines).toBe(0);
});

test("only new bytes are read, before and after a restart", async () => {
  const app = createTestApplication();
  const session = app.claude().turn().turn();
  const countBytesRead = async () => {
    const { store, application } = app;
    const options = { store, finder: application.finder, isSecret: () => false, getBatchBytes: () => 1 << 20 };
    return (await Array.fromAsync(ingestFiles(options, application.finder.findByPath(session.path)))).reduce(
      (sum, step) => sum + step.bytes,
      0,
    );
  };
  expect(await countBytesRead()).toBe(readFileSync(session.path).length);
  await app.restart();
  expect(await countBytesRead()).toBe(0);
  const line = session.line(session.replyFields());
  appendToFile(session.path, line);
  expect(await countBytesRead()).toBe(line.length);
});

test("two readers of one file commit each batch once", async () => {
  const app = createTestApplication();
  const [small, large] = [app.claude().turn(), app.claude().prompt()];
  for (let i = 0; i < 3; i++) large.tool("Read", { file_path: "a" }, { result: "x".repeat(600_000) });
  const options = { store: app.store, finder: app.application.finder, isSecret: () => false, getBatchBytes: () => 1 };
  const files = [small, large].flatMap(({ path }) => app.application.finder.findByPath(path));
  const readers = [ingestFiles(options, files), ingestFiles(options, files)];
  for (let done = false; !done;) {
    const results = [];
    for (const reader of readers) results.push(await reader.next());
    done = results.every((result) => result.done);
  }
  expect((await app.api.usage()).requests).toBe(4);
  expect(app.rows("calls").map((call) => call.resultBytes)).toEqual([600_000, 600_000, 600_000]);
});

const readLines = (path) => readFileSync(path, "utf8").split(/(?<=\n)/);

test.each([
  [
    "replaced by a shorter file",
    (path) => {
      writeFileSync(`${path}.new`, readLines(path).slice(2).join(""));
      renameSync(`${path}.new`, path);
    },
  ],
  ["truncated", (path) => truncateSync(path, readLines(path)[0].length)],
  ["emptied", (path) => truncateSync(path, 0)],
  [
    "rewritten in place with a longer first line",
    (path) => writeFileSync(path, `{"pad":"${"x".repeat(999)}",${readFileSync(path, "utf8").slice(1)}`),
  ],
  ["given its old lines again", (path) => appendToFile(path, readFileSync(path))],
  ["deleted", (path) => rmSync(path)],
])("a file that is %s has each request counted once", async (_, change) => {
  const app = createTestApplication();
  const session = app.claude().turn({ input: 1 }).turn({ input: 10 });
  await app.sweep();
  change(session.path);
  session.turn({ input: 100 });
  expect(await app.usage()).toMatchObject({ requests: 3, tokens: { input: 111 } });
  expect((await app.api.health()).damagedLines).toBe(0);
});

test("a session moved by /cd keeps its identity and takes the new project", async () => {
  const app = createTestApplication();
  const before = app.claude().turn();
  await app.sweep();
  const after = app.claude({ id: before.id, cwd: "/srv/other" });
  mkdirSync(dirname(after.path));
  renameSync(before.path, after.path);
  after.turn();
  expect((await app.usage()).requests).toBe(2);
  expect((await app.api.sessions()).sessions).toMatchObject([{ id: before.id, cwd: "/srv/other", state: "idle" }]);
  expect((await app.api.health()).transcripts).toBe(1);
});

test("a rollout counts once through archiving, compression and a resume", async () => {
  const app = createTestApplication();
  const [plain] = listFiles(join(FIXTURES_DIRECTORY, "codex-compressed/codex"));
  const live = join(app.env.CODEX_HOME, "sessions/2027/01/02", basename(plain));
  const archived = join(app.env.CODEX_HOME, "archived_sessions", basename(plain));
  const compressed = readFileSync(join(FIXTURES_DIRECTORY, "codex-compressed/first-turn.jsonl.zst"));

  appendToFile(`${archived}.zst`, compressed);
  expect((await app.usage()).requests).toBe(2);
  appendToFile(live, readFileSync(plain));
  appendToFile(`${live}.zst`, compressed);
  expect((await app.usage()).requests).toBe(3);
  renameSync(live, archived);
  rmSync(`${archived}.zst`);
  expect((await app.usage()).requests).toBe(3);
});

test("a broken zstd file is reported, and stops nothing else", async () => {
  const app = createTestApplication();
  app.codex().turn();
  const path = join(app.env.CODEX_HOME, "sessions/rollout-x.jsonl.zst");
  appendToFile(path, "this is not zstd, whatever its name may say");
  expect((await app.usage()).requests).toBe(1);
  expect((await app.api.health()).unreadable).toEqual([{ path, why: "not a valid zstd file" }]);
});

test("damaged lines are counted once and skipped, and a record appended to one is recovered", async () => {
  const app = createTestApplication();
  const session = app.claude().prompt();
  const buildReply = (options) => session.line(session.replyFields(options));
  appendToFile(session.path, "not json\n[1]\n\n");
  for (const output of [-1, 1.5, 1e15, "7"]) appendToFile(session.path, buildReply({ output }));
  appendToFile(session.path, buildReply({ input: 1000 }).slice(0, 90) + buildReply({ input: 1 }));
  appendToFile(session.path, `{"type":"last-prompt","lastPrompt":"cut${buildReply({ input: 10 })}`);
  appendToFile(session.path, "\0".repeat(40) + buildReply({ input: 100 }));
  expect(await app.usage()).toMatchObject({ requests: 3, tokens: { input: 111 } });
  expect(await app.api.health()).toMatchObject({ damagedLines: 9, damaged: [{ path: session.path, lines: 9 }] });

  writeFileSync(session.path, readFileSync(session.path));
  await app.sweep();
  expect((await app.api.health()).damagedLines).toBe(9);
});

test.each([
  ["a byte order mark", (text) => `\ufeff${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["no final newline", (text) => text.trimEnd()],
  ["blank lines", (text) => text.replaceAll("\n", "\n \n")],
  ["spaces in its JSON", (text) => text.replaceAll('":', '": ').replaceAll(',"', ', "')],
])("a transcript saved with %s reads like a clean one", async (_, resave) => {
  const [clean, saved] = [createTestApplication(), createTestApplication()];
  for (const { path } of [clean.claude().prompt().tool("Bash", { command: "cat a" }).reply(), clean.codex().turn()]) {
    appendToFile(path.replace(clean.dir, saved.dir), resave(readFileSync(path, "utf8")));
  }
  await Promise.all([clean.sweep(), saved.sweep()]);
  expect(dumpStore(saved)).toEqual(dumpStore(clean));
});

test("several Claude directories are read, symlinks are followed, and a symlink loop terminates", async () => {
  const [app, other] = [createTestApplication(), createTestApplication()];
  const session = app.claude().turn();
  const linked = other.claude({ cwd: "/srv/linked" }).turn();
  symlinkSync(dirname(linked.path), join(app.dir, "claude/projects/linked"));
  symlinkSync(join(app.dir, "claude/projects"), join(dirname(session.path), "loop"));
  appendToFile(join(app.dir, "second/projects/p", basename(session.path)), readFileSync(session.path));
  appendToFile(join(app.dir, "second/projects/p/new.jsonl"), session.line(session.replyFields()));
  app.env.CLAUDE_CONFIG_DIR = "~/claude, ~/second,~/missing";
  await app.restart();
  expect((await app.usage()).requests).toBe(3);
});

test("a directory with a stored digest is skipped until a file in it changes", async () => {
  const app = createTestApplication();
  const sessions = Array.from({ length: 200 }, () => app.claude().turn());
  expect((await app.usage()).requests).toBe(200);
  await app.restart();
  const lookups = vi.spyOn(app.store.cursors, "getFileStamp");
  expect((await app.usage()).requests).toBe(200);
  expect(lookups).not.toHaveBeenCalled();

  sessions[7].turn();
  expect((await app.usage()).requests).toBe(201);
  // Written over with another request, at the same size and under the old date.
  const { path } = sessions[8];
  const { mtime } = statSync(path);
  writeFileSync(`${path}.new`, readFileSync(path, "utf8").replaceAll("msg_", "MSG_"));
  utimesSync(`${path}.new`, mtime, mtime);
  renameSync(`${path}.new`, path);
  expect((await app.usage()).requests).toBe(202);
});
