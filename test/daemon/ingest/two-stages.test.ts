import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { ingestFiles } from "../../../daemon/ingest/ingest.ts";
import { REPORTS, TOOL_CALL_REPORTS } from "../../../proto/constants.ts";
import { generateTranscripts } from "../../bench/corpus.ts";
import { createTestApplication } from "../../support/application.ts";
import { listFiles } from "../../support/homes.ts";
import { runCli } from "../../support/process.ts";
import {
  createScratchEnvironment,
  FIXTURES_DIRECTORY,
  fixtureNames,
  HOMES_DIRECTORY,
  homeNames,
} from "../../support/scratch.ts";

const sets = [
  ...fixtureNames.map((name) => [name, join(FIXTURES_DIRECTORY, name)]),
  ...homeNames
    .filter((name) => !name.startsWith("opencode"))
    .map((name) => [name, join(HOMES_DIRECTORY, name, "home")]),
];

function createCopy(directory) {
  const app = createTestApplication();
  cpSync(directory, app.dir, { recursive: true });
  const files = [...app.application.finder.listDirectories(expect.unreachable)].flatMap(({ files }) => files);
  return {
    app,
    files,
    readTotals: () => app.application.tailer.readFiles(files.map((file) => ({ ...file, skipsDetail: true }))),
  };
}

/** Thread numbers and directories differ between two stores. */
async function readAnswers(app, names) {
  const answers = await Promise.all(names.map((name) => app.api.report(name)));
  return JSON.parse(JSON.stringify(answers).replaceAll(app.dir, "")).map(({ regime, importing, ...answer }) => answer);
}

const listRows = (app, kind) =>
  app
    .rows(kind)
    .map((row) => JSON.stringify(row))
    .sort();

async function expectSameDetail(app, expectedApp) {
  const listSizes = ({ rows }) =>
    rows("requests")
      .filter(({ isCopy }) => !isCopy)
      .map(({ replyBytes, toolBytes }) => `${replyBytes} ${toolBytes}`)
      .sort();
  expect(listSizes(app)).toEqual(listSizes(expectedApp));
  expect(listRows(app, "calls")).toEqual(listRows(expectedApp, "calls"));
  const names = REPORTS.filter((name) => name !== "regimes" && name !== "baselines");
  expect(await readAnswers(app, names)).toEqual(await readAnswers(expectedApp, names));
}

test.each(sets)("%s gives the same totals after one stage, and the same reports after two", async (_, directory) => {
  const [whole, staged] = [createCopy(directory), createCopy(directory)];
  await whole.app.sweep();
  // The first stage sees half of each file, and then the rest.
  const contents = listFiles(staged.app.dir)
    .filter((path) => path.endsWith(".jsonl") && !path.includes(".qwen/usage"))
    .map((path) => [path, readFileSync(path)]);
  for (const share of [0.5, 1]) {
    for (const [path, bytes] of contents) writeFileSync(path, bytes.subarray(0, Math.floor(share * bytes.length)));
    await staged.readTotals();
  }
  expect(staged.app.rows("calls")).toEqual([]);
  const { importing: _importing, regime: _regime, ...totals } = await whole.app.api.usage({ by: "session,pr" });
  expect(await staged.app.api.usage({ by: "session,pr" })).toMatchObject(totals);
  const names = REPORTS.filter(
    (name) => !TOOL_CALL_REPORTS.includes(name) && name !== "regimes" && name !== "baselines",
  );
  expect(await readAnswers(staged.app, names)).toEqual(await readAnswers(whole.app, names));

  await staged.app.sweep();
  await expectSameDetail(staged.app, whole.app);
});

test("the second stage can stop at any commit while files grow, and never sets a thread back", async () => {
  const { dir } = createScratchEnvironment();
  generateTranscripts(dir, 2, { turnCount: 60 });
  const whole = createCopy(dir);
  await whole.app.sweep();
  const step = fc.record({ skipsDetail: fc.boolean(), commits: fc.integer({ min: 1, max: 5 }), growth: fc.nat(30) });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 10 }), async (steps) => {
      const { app, files, readTotals } = createCopy(dir);
      const contents = files.map(({ path }) => readFileSync(path));
      const growFiles = (percent) =>
        files.map(({ path }, index) =>
          writeFileSync(path, contents[index].subarray(0, (percent / 100) * contents[index].length)),
        );
      const listEndTimes = () => [...app.store.threads.list()].map(({ contextState }) => contextState.at);
      const options = { ...app.application, isSecret: () => false, getBatchBytes: () => 250_000 };
      let percent = 50;
      growFiles(percent);
      await readTotals();
      for (const [index, { skipsDetail, commits, growth }] of steps.entries()) {
        const endTimes = listEndTimes();
        if (growth > 15 && percent < 100) {
          percent = Math.min(100, percent + growth);
          growFiles(percent);
        }
        let commitCount = 0;
        for await (const _ of ingestFiles(options, [{ ...files[index % 2], skipsDetail }]))
          if (++commitCount === commits) break;
        for (const [thread, at] of listEndTimes().entries()) expect(at).toBeGreaterThanOrEqual(endTimes[thread]);
      }
      if (percent < 100) growFiles(100);
      await app.sweep();
      expect(listRows(app, "requests")).toEqual(listRows(whole.app, "requests"));
      await expectSameDetail(app, whole.app);
    }),
    { numRuns: 12 },
  );
});

test("the second stage writes none of Claude Code's requests again", async () => {
  const { app, readTotals } = createCopy(join(FIXTURES_DIRECTORY, "claude-tools"));
  await readTotals();
  const edit = vi.spyOn(app.store.history.requests, "edit");
  await app.sweep();
  expect(app.rows("calls").length).toBeGreaterThan(10);
  expect(edit).not.toHaveBeenCalled();
});

test("a question about recent days skips old files, except those that their agent is about to delete", async () => {
  const app = createTestApplication();
  const sessions = [60, 29, 15, 0].map((ageDays) => {
    const session = app.claude().prompt().tool("Bash", { command: "ls" });
    const modifiedAt = new Date(app.clock.now() - ageDays * 86_400_000);
    utimesSync(session.path, modifiedAt, modifiedAt);
    return session;
  });
  await app.application.tailer.importRequests({ since: app.clock.now() - 7 * 86_400_000 });
  expect(sessions.map(({ id }) => app.store.threads.find(id)?.rowCounts.calls)).toEqual([undefined, 1, undefined, 1]);
});

test("a report says when a transcript was deleted between the stages, but not when one was moved", async () => {
  const app = createTestApplication();
  const [deleted, moved] = [app.claude(), app.claude()].map((session) =>
    session.prompt().tool("Bash", { command: "ls" }),
  );
  const { tailer, finder } = app.application;
  const files = [deleted, moved].flatMap(({ path }) => finder.findByPath(path));
  await tailer.readFiles(files.map((file) => ({ ...file, skipsDetail: true })));
  rmSync(deleted.path);
  mkdirSync(`${dirname(moved.path)}-2`);
  renameSync(moved.path, join(`${dirname(moved.path)}-2`, basename(moved.path)));
  await app.sweep();

  for (const name of REPORTS) {
    const report = await app.api.report(name);
    expect(report.transcriptsWithoutCalls, name).toBe(TOOL_CALL_REPORTS.includes(name) ? 1 : undefined);
  }
  expect(await app.api.report("carry", { session: moved.id })).not.toHaveProperty("transcriptsWithoutCalls");
  expect((await app.api.sessionReport(deleted.id)).transcriptsWithoutCalls).toBe(1);
  const { stdout } = await runCli(app.env, "report", "carry", "--since", "2020-01-01");
  expect(stdout).toContain("The tool calls of 1 transcript are missing");
});

test.each(sets.filter(([name]) => name.startsWith("qwen")))(
  "%s lacks no tool calls after a second stage in many commits",
  async (_, directory) => {
    const { app, files, readTotals } = createCopy(directory);
    await readTotals();
    await Array.fromAsync(ingestFiles({ ...app.application, isSecret: () => false, getBatchBytes: () => 1 }, files));
    expect(await app.api.report("carry")).not.toHaveProperty("transcriptsWithoutCalls");
  },
);
