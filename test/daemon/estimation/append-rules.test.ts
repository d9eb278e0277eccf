import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { PROJECT } from "../../support/agents.ts";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile } from "../../support/files.ts";

async function completeTask(app, request = {}, { context = 10_000, model = undefined } = {}) {
  const answer = await app.route(request);
  const session = app.claude({ id: answer.sessionId, cwd: request.cwd ?? PROJECT, model }).fill(context);
  await app.api.finish(answer.taskId);
  return session;
}
const previewRoute = (app, request = {}) => app.route({ ...request, dryRun: true });

test("a follow-up goes to its label's session, and another label's is used only when named", async () => {
  const app = createTestApplication();
  const auth = await completeTask(app, { label: "AUTH-1" }, { context: 15_000 });
  const css = await completeTask(app, { label: "CSS-2" }, { context: 5000 });
  expect(css.id).not.toBe(auth.id);
  expect(await previewRoute(app, { label: "AUTH-1" })).toMatchObject({
    route: "append",
    sessionId: auth.id,
    reason: expect.stringContaining("the session of AUTH-1"),
  });
  expect(await previewRoute(app, { label: "NEW-3" })).toMatchObject({ route: "handoff", note: null });
  expect(await previewRoute(app, { label: "NEW-3", sessions: [css.id] })).toMatchObject({ route: "append" });
  for (let index = 0; index < 9; index++) await completeTask(app, { label: `OTHER-${index}` });
  const { sessionId, fromSessionId } = await previewRoute(app, { label: "AUTH-1" });
  expect(fromSessionId ?? sessionId).toBe(auth.id);
});

test("a follow-up in another worktree gets a note from its label's session, even once that worktree is gone", async () => {
  const app = createTestApplication();
  const [repository, worktree, unrelated] = ["repository", "worktree", "unrelated"].map((name) => join(app.dir, name));
  const runGit = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.test", ...args], { env: app.env });
  for (const path of [repository, unrelated]) runGit("init", "-q", path);
  runGit("-C", repository, "commit", "-q", "--allow-empty", "-m", "first");
  runGit("-C", repository, "worktree", "add", "-q", worktree);
  const session = await completeTask(app, { label: "AUTH-1", cwd: worktree });
  const request = { label: "AUTH-1", cwd: repository };
  expect(await previewRoute(app, request)).toMatchObject({
    route: "handoff",
    fromSessionId: session.id,
    launch: { cwd: repository },
    note: { cwd: worktree, args: ["-p", "--resume", session.id] },
  });
  rmSync(worktree, { recursive: true });
  expect((await previewRoute(app, request)).note.cwd).toBe(repository);
  expect((await previewRoute(app, { ...request, cwd: unrelated })).note).toBeNull();
});

test.each([
  [{ model: "haiku" }, {}, "handoff"],
  [{}, { model: "haiku" }, "handoff"],
  [{ model: "haiku" }, { model: "opus" }, "handoff"],
  [{ model: "haiku" }, { model: "claude-haiku-4-5" }, "append"],
  [{ profile: "review" }, {}, "handoff"],
  [{}, { profile: "review" }, "handoff"],
  [{ profile: "review" }, { profile: "review" }, "append"],
  [{}, { fresh: true }, "handoff"],
])("after a task with %o, one with %o is a %s", async (first, second, route) => {
  const app = createTestApplication();
  const session = await completeTask(app, first, { model: "claude-haiku-4-5" });
  for (const sessions of [undefined, [session.id]])
    expect(await previewRoute(app, { ...second, sessions })).toMatchObject({
      route,
      fromSessionId: route === "handoff" ? session.id : null,
    });
});

test.each([
  [["Prompt is too long"], "handoff"],
  [["API Error: 400 bad history"], "append"],
  [["API Error: 400 bad history", "API Error: 400 bad history"], "handoff"],
  [["API Error: 529 overloaded", "API Error: 429 rate limit"], "append"],
])("after the errors %o, Claude Code's route is %s with no note, until the session answers", async (errors, route) => {
  const app = createTestApplication();
  const session = await completeTask(app);
  for (const text of errors)
    session.turn({ model: "<synthetic>", content: [{ type: "text", text }], fields: { isApiErrorMessage: true } });
  expect(await previewRoute(app)).toMatchObject({ route, note: null });
  session.fill(11_000);
  expect((await previewRoute(app)).route).toBe("append");
});

test("a Codex thread that overflowed, was rejected twice or is archived gets no task and writes no note", async () => {
  const app = createTestApplication();
  const [overflowed, rejected, archived] = [1, 2, 3].map(() => app.codex().turn());
  const failTurn = (session, error) => session.begin().write("event_msg", { type: "task_complete", error });
  failTurn(overflowed, { codex_error_info: "context_window_exceeded" });
  for (const _ of [1, 2]) failTurn(rejected, { message: '{"error":{"type":"invalid_request_error"}}' });
  await app.sweep();
  mkdirSync(join(app.env.CODEX_HOME, "archived_sessions"));
  renameSync(archived.path, join(app.env.CODEX_HOME, "archived_sessions", basename(archived.path)));
  const answer = await previewRoute(app, { agent: "codex", sessions: [overflowed.id, rejected.id, archived.id] });
  expect(answer).toMatchObject({ route: "handoff", note: null });
  expect(answer.rejected.map(({ why }) => why.split(":")[0])).toEqual(Array(3).fill("cannot be resumed"));
});

test.each(["finish", "cancel", "expiry"])(
  "a turn that was cut short leaves its session free after a %s",
  async (ending) => {
    const app = createTestApplication();
    const { taskId, sessionId } = await app.route({ label: "A-1", leaseSeconds: 20 });
    app.claude({ id: sessionId }).prompt().tool("Bash", { command: "ls" });
    if (ending === "expiry") await app.pass(1.5);
    else await app.api[ending](taskId);
    expect(await previewRoute(app, { label: "A-1" })).toMatchObject({ route: "append", sessionId });
  },
);

test("sleep does not free a session in mid-turn, and silence while awake does", async () => {
  const app = createTestApplication();
  const { id } = app.claude().prompt().tool("Bash", { command: "ls" });
  expect((await app.api.session(id)).state).toBe("busy");
  app.skip(8 * 60);
  expect((await app.api.session(id)).state).toBe("busy");
  await app.pass(31);
  expect((await app.api.session(id)).state).toBe("idle");
});

test("a repeated route says so, and resumes the session once the agent has begun", async () => {
  const app = createTestApplication();
  await completeTask(app, {}, { context: 150_000 });
  const request = { idempotencyKey: "k" };
  const first = await app.route(request);
  expect(first).toMatchObject({ repeated: false, needsNote: true });
  expect(await app.route(request)).toEqual({ ...first, repeated: true });
  app.claude({ id: first.sessionId }).turn();
  const { launch, ...answer } = await app.route(request);
  expect(answer).toMatchObject({ taskId: first.taskId, repeated: true, needsNote: false, note: null });
  expect(launch.args.slice(0, 3)).toEqual(["-p", "--resume", first.sessionId]);
});

test("launch compacts at handoffLimit, unless the user's threshold is lower", async () => {
  const app = createTestApplication();
  await app.api.patchSettings({ handoffLimit: 200_000 });
  const getArguments = async (agent) => (await previewRoute(app, { agent })).launch.args.join(" ");
  expect(await getArguments("claude")).toContain("--autocompact 233000");
  expect(await getArguments("codex")).toContain("model_auto_compact_token_limit=200000");
  appendToFile(join(app.env.CLAUDE_CONFIG_DIR, "settings.json"), '{"autoCompactWindow": 150000}');
  appendToFile(join(app.env.CODEX_HOME, "config.toml"), "model_auto_compact_token_limit = 90_000\n");
  expect(await getArguments("claude")).toContain("--autocompact 150000");
  expect(await getArguments("codex")).toContain("model_auto_compact_token_limit=90000");
});

test("a label whose session was handed off for another label still gets a note from it", async () => {
  const app = createTestApplication();
  const shared = await completeTask(app, { label: "A" });
  await completeTask(app, { label: "B", sessions: [shared.id] });
  await completeTask(app, { label: "A" });
  expect(await previewRoute(app, { label: "B" })).toMatchObject({ route: "handoff", fromSessionId: shared.id });
});
