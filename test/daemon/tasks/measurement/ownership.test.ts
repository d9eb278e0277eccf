import { mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { PROJECT } from "../../../support/agents.ts";
import { createTestApplication } from "../../../support/application.ts";
import { appendToFile } from "../../../support/files.ts";

/** As `--fork-session` does, it starts a new file with a copy of the history. */
function forkSession(app, session) {
  const fork = app.claude();
  appendToFile(fork.path, readFileSync(session.path, "utf8").replaceAll(session.id, fork.id));
  return fork;
}

test.each([true, false])("a turn that pauses for 100 minutes keeps its requests (daemon: %s)", async (serving) => {
  const app = createTestApplication();
  await app.restart({ serving });
  const { taskId, sessionId } = await app.route();
  const session = app.claude({ id: sessionId }).prompt().tool("Bash", { command: "ls" });
  await app.pass(100);
  app.skip(100);
  for (let index = 0; index < 9; index++) session.tool("Bash", { command: "ls" });
  expect((await app.api.finish(taskId)).measured.requests).toBe(10);
});

test("a meter follows a fork, and a fork of that", async () => {
  const app = createTestApplication();
  const session = app.claude().turn({ output: 1 });
  const meter = await app.api.meter({ cwd: PROJECT, sessionId: session.id });
  const fork = forkSession(app, session.turn({ output: 10 })).turn({ output: 100 });
  forkSession(app, fork).turn({ output: 1000 });
  expect((await app.api.finish(meter.id)).measured.tokens.output).toBe(1110);
});

test("a meter finds a session in a subdirectory, and a resumed Codex thread, with no sweep", async () => {
  const app = createTestApplication();
  const thread = app.codex().turn({ output: 1 });
  await app.sweep();
  app.skip(10 * 24 * 60);
  for (const runTurn of [
    () => app.claude({ cwd: `${PROJECT}/api` }).turn({ output: 20 }),
    () => thread.turn({ output: 20 }),
  ]) {
    const meter = await app.api.meter({ cwd: PROJECT });
    runTurn();
    expect((await app.api.finish(meter.id)).measured?.tokens.output).toBe(20);
  }
});

test("after the clock is set back by 30 seconds, the next task has its own requests and context", async () => {
  const app = createTestApplication();
  const first = await app.route();
  const session = app.claude({ id: first.sessionId }).fill(10_000);
  await app.api.finish(first.taskId);
  app.skip(-0.5);
  const second = await app.route({ sessions: [session.id] });
  await app.api.start(second.taskId, { sessionId: session.id, route: "append" });
  session.fill(20_000);
  expect((await app.api.finish(second.taskId)).measured).toMatchObject({ requests: 1, contextEnd: 20_000 });
  expect((await app.api.task(first.taskId)).measured).toMatchObject({ requests: 1, contextEnd: 10_000 });
  expect((await app.api.session(session.id)).context).toBe(20_000);
});

test("a damaged usage line makes its task and the totals around it lower bounds, and teaches no ratio", async () => {
  const app = createTestApplication();
  const { taskId, sessionId } = await app.route();
  const session = app.claude({ id: sessionId }).turn();
  appendToFile(session.path, `${session.line(session.replyFields()).slice(0, 200)}\n`);
  expect(await app.api.finish(taskId)).toMatchObject({ ratio: null, measured: { requests: 1, lowerBound: true } });
  app.skip(24 * 60);
  const since = new Date(app.tick()).toISOString();
  session.turn();
  expect(await app.usage({ by: "day" })).toMatchObject({
    lowerBound: true,
    groups: [{ lowerBound: true }, { lowerBound: false }],
  });
  expect((await app.usage({ since })).lowerBound).toBe(false);
  expect((await app.api.report("cache")).total.lowerBound).toBe(true);
});

test("an unreadable transcript makes its task and the total lower bounds, until it is gone", async () => {
  const app = createTestApplication();
  const { taskId, sessionId } = await app.route();
  const { path } = app.claude({ id: sessionId }).turn().subagent();
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(path, path);
  expect((await app.api.task(taskId)).measured.lowerBound).toBe(true);
  expect((await app.usage()).lowerBound).toBe(true);
  rmSync(path);
  await app.restart();
  expect((await app.usage()).lowerBound).toBe(false);
  expect((await app.api.finish(taskId)).measured.lowerBound).toBe(false);
});

test("a brief and its template match through a symbolic link to the project", async () => {
  const app = createTestApplication();
  const [project, link] = [join(app.dir, "project"), join(app.dir, "link")];
  mkdirSync(project);
  symlinkSync(project, link);
  await app.api.patchSettings({ briefTemplates: { [link]: { default: ["NOTES.md"] } } });
  const answer = await app.route({ cwd: project, brief: { files: [join(link, "a.ts")] } });
  expect(answer.briefTemplate).toEqual(["NOTES.md"]);
  const session = app.claude({ id: answer.sessionId, cwd: project }).prompt();
  session.tool("Read", { file_path: join(project, "a.ts") }).tool("Read", { file_path: join(link, "b.ts") });
  expect((await app.api.finish(answer.taskId)).measured.offBriefReads).toEqual(["b.ts"]);
});

const disturbance = fc.constantFrom("none", "none", "pause", "setBack", "setForward", "restart", "sweep");
const step = fc.record({
  owner: fc.constantFrom("append", "handoff", "meter", "meterWithFork", "nobody"),
  before: disturbance,
  during: fc.array(disturbance, { minLength: 1, maxLength: 3 }),
});

test("under any schedule each request has its one right owner, and tasks plus unowned requests equal usage", async () => {
  await fc.assert(
    fc.asyncProperty(fc.boolean(), fc.array(step, { minLength: 2, maxLength: 6 }), async (serving, steps) => {
      const app = createTestApplication();
      await app.restart({ serving });
      const disturb = {
        none: () => {},
        pause: async () => {
          for (let index = 0; index < 100; index++) {
            app.skip(1);
            if (serving) await app.application.taskMonitor.runPeriodicTaskWork();
          }
        },
        setBack: () => app.skip(-0.5),
        setForward: () => app.skip(90),
        restart: () => app.restart({ serving, downMinutes: 3 }),
        sweep: app.sweep,
      };
      // Each request's output is a distinct power of two, so a sum identifies a set of requests.
      let nextOutput = 1;
      const takeOutput = () => (nextOutput *= 2);
      let session = app.claude().turn({ input: 10, output: 1 });
      const expectedOutputs = new Map([[null, 1]]);

      for (const { owner, before, during } of steps) {
        await disturb[before]();
        let taskId = null;
        if (owner === "handoff") {
          const answer = await app.route({ sessions: [] });
          [taskId, session] = [answer.taskId, app.claude({ id: answer.sessionId })];
        } else if (owner === "append") {
          ({ taskId } = await app.route({ sessions: [] }));
          await app.api.start(taskId, { sessionId: session.id, route: "append" });
        } else if (owner !== "nobody") {
          taskId = (await app.api.meter({ cwd: PROJECT, sessionId: session.id })).id;
          if (owner === "meterWithFork") session = forkSession(app, session);
        }
        session.prompt();
        for (const event of during) {
          const output = takeOutput();
          session.tool("Bash", { command: "ls" }, { output });
          expectedOutputs.set(taskId, (expectedOutputs.get(taskId) ?? 0) + output);
          await disturb[event]();
        }
        const output = takeOutput();
        session.reply({ input: 10, output });
        expectedOutputs.set(taskId, expectedOutputs.get(taskId) + output);
        if (taskId) await app.api.finish(taskId);
      }

      const { tokens, groups } = await app.usage({ by: "lane" });
      const { tasks } = await app.api.tasks();
      const actualOutputs = new Map(tasks.map(({ id, measured }) => [id, measured?.tokens.output]));
      actualOutputs.set(null, groups.find(({ key }) => key === null).tokens.output);
      expect(actualOutputs).toEqual(expectedOutputs);
      expect(tokens.output).toBe(2 * nextOutput - 1);
    }),
    { numRuns: 40 },
  );
});
