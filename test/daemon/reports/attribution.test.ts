import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { GROUPINGS } from "../../../proto/constants.ts";
import { PROJECT } from "../../support/agents.ts";
import { createTestApplication } from "../../support/application.ts";
import { runCli } from "../../support/process.ts";

const countByKey = async (app, query) =>
  Object.fromEntries((await app.usage(query)).groups.map(({ key, requests }) => [key, requests]));
const linkPullRequest = (session, number) =>
  session.write({ type: "pr-link", prUrl: `https://user:zqCANARY@github.com/acme/shop/pull/${number}` });

test("worktrees are one project, by git's record after they are deleted, by their path and by their remote", async () => {
  const app = createTestApplication();
  const [main, sibling] = [join(app.dir, "main"), join(app.dir, "feature")];
  const runGit = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.test", ...args], { env: app.env });
  runGit("init", "-q", main);
  runGit("-C", main, "commit", "-q", "--allow-empty", "-m", "first");
  runGit("-C", main, "worktree", "add", "-q", sibling);
  for (const cwd of [sibling, PROJECT, `${PROJECT}/.claude/worktrees/otter`]) app.claude({ cwd }).turn();
  const git = { repository_url: "https://user:zqCANARY@example.com/acme/api.git" };
  for (const cwd of ["/home/a/.codex/worktrees/1a2b/api", "/home/a/src/backend"])
    app.codex({ cwd, header: { git } }).turn();
  app.codex({ cwd: "/home/a/.codex/worktrees/9f0c/shop" }).turn();
  await app.sweep();
  rmSync(sibling, { recursive: true });
  expect(await countByKey(app, { by: "project" })).toEqual({ [main]: 1, [PROJECT]: 3, "/home/a/src/backend": 2 });
  for (const project of ["backend", "api", "acme/api", "/home/a/src/backend"])
    expect((await app.usage({ project })).requests).toBe(2);
  expect(readFileSync(join(app.env.RECKON_HOME, "store/data.mdb")).includes("zqCANARY")).toBe(false);
});

test("a request stays with the project that it was made in", async () => {
  const app = createTestApplication();
  const session = app.codex().turn().turn();
  session.cwd = "/srv/other";
  session.turn();
  expect(await countByKey(app, { by: "project" })).toEqual({ [PROJECT]: 2, "/srv/other": 1 });
  expect((await app.usage({ project: PROJECT })).requests).toBe(2);
});

test("work belongs to the next pull request that its session links, or else to the last", async () => {
  const app = createTestApplication();
  const session = app.claude().turn().turn();
  linkPullRequest(session, 7).turn().subagent().turn();
  linkPullRequest(session, 8).turn();
  app
    .codex()
    .begin()
    .record()
    .shell("git push\ngh pr create --fill", "Process exited with code 0\nOutput:\nhttps://github.com/acme/api/pull/9\n")
    .shell("gh pr view 3", "https://github.com/acme/api/pull/3")
    .end();
  app.claude().turn();
  expect(await countByKey(app, { by: "pr" })).toEqual({ "acme/shop#7": 2, "acme/shop#8": 3, "acme/api#9": 1, null: 1 });
  for (const pr of ["8", "#8", "shop#8", "acme/shop#8"]) expect((await app.usage({ pr })).requests).toBe(3);
});

test("past work is labelled by session, branch or time, and a task's own label stands", async () => {
  const app = createTestApplication();
  const [first, second] = [app.claude().turn(), app.codex({ header: { git: { branch: "fix" } } }).turn()];
  const since = new Date(app.tick()).toISOString();
  const { taskId, sessionId } = await app.route({ label: "TASK" });
  app.claude({ id: sessionId }).turn();
  await app.api.finish(taskId);
  app.claude().turn();
  await app.sweep();
  await app.api.addLabelRule({ label: "A", session: first.id.slice(0, 8) });
  await app.api.addLabelRule({ label: "B", branch: "fix" });
  expect((await app.api.addLabelRule({ label: "C", since })).usage.requests).toBe(1);
  app.claude().turn();
  expect(await countByKey(app, { by: "label" })).toEqual({ A: 1, B: 1, C: 1, TASK: 1, null: 1 });
  const rows = (await runCli(app.env, "export", "requests")).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(rows.find(({ session }) => session === sessionId)).toMatchObject({
    task: taskId,
    label: "TASK",
    repository: PROJECT,
    pr: null,
  });
  expect(rows.find(({ session }) => session === second.id).label).toBe("B");
  expect(new Set(rows.map(({ id }) => id)).size).toBe(5);
  await app.api.removeLabelRules("B");
  expect((await app.usage({ label: "B" })).requests).toBe(0);
});

test("groups are ranked by dollars, and filters take what people type", async () => {
  const app = createTestApplication();
  app.claude({ id: "aa-1", model: "claude-haiku-4-5", cwd: "/a/shop" }).turn({ input: 150_000 });
  app.claude({ id: "aa-2", model: "claude-opus-4-8", cwd: "/b/shop" }).turn({ input: 50_000 });
  expect(Object.keys(await countByKey(app, { by: "model" }))).toEqual(["claude-opus-4-8", "claude-haiku-4-5"]);
  for (const model of ["opus", "Opus-4.8"]) expect((await app.usage({ model })).tokens.input).toBe(50_000);
  await expect(app.usage({ session: "aa" })).rejects.toThrow("aa-1, aa-2");
  await expect(app.usage({ project: "shop" })).rejects.toThrow("/a/shop, /b/shop");
  await expect(app.usage({ by: "day,colour" })).rejects.toThrow("by: expected one of");
});

const step = fc.record({
  session: fc.nat(3),
  minutes: fc.constantFrom(0, 1, 700, 20_000),
  action: fc.constantFrom("turn", "turn", "link", "move", "model", "label"),
  input: fc.integer({ min: 1, max: 300_000 }),
});

test("for every key and pair of keys, the groups add up to the total, and each equals its filter", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(step, { minLength: 10, maxLength: 40 }),
      fc.constantFrom(...GROUPINGS),
      async (steps, secondKey) => {
        const app = createTestApplication();
        const sessions = [
          app.claude({ model: "claude-opus-4-8" }),
          app.claude({ model: "claude-sonnet-4-5", cwd: "/srv/api" }),
          app.codex(),
          app.codex(),
        ];
        for (const [index, { session: number, minutes, action, input }] of steps.entries()) {
          const session = sessions[number];
          app.skip(minutes);
          if (action === "link" && number < 2) linkPullRequest(session, index);
          if (action === "move" && number >= 2) session.cwd = `/srv/p${index % 3}`;
          if (action === "model") session.model = number < 2 ? "claude-haiku-4-5" : "gpt-5.4";
          if (action === "label") await app.api.addLabelRule({ label: `L${index}`, since: "2h" });
          session.turn({ input });
        }
        const total = await app.usage();
        for (const by of [
          ...GROUPINGS,
          ...GROUPINGS.filter((key) => key !== secondKey).map((key) => `${key},${secondKey}`),
        ]) {
          const { groups } = await app.api.usage({ by });
          expect(groups.reduce((sum, { requests }) => sum + requests, 0)).toBe(total.requests);
          expect(groups.reduce((sum, { usd }) => sum + usd, 0)).toBeCloseTo(total.usd, 6);
          for (const { key, usd } of ["project", "pr", "label", "session"].includes(by) ? groups : [])
            if (key !== null) expect((await app.api.report("cache", { [by]: key })).total.usd).toBeCloseTo(usd, 6);
        }
      },
    ),
    { numRuns: 12 },
  );
});
