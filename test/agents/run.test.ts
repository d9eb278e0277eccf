import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { CLI_PATH, waitUntil } from "../support/process.ts";
import { createAgentEnvironment, REPOSITORY_DIRECTORY } from "./environment.ts";

const agents = {
  claude: {
    flags: ["--permission-mode", "manual", "--allowedTools", "Read,Edit,Bash,Agent"],
    shell: (command) => ["Bash", { command }],
  },
  codex: { flags: [], shell: (cmd) => ["exec_command", { cmd }] },
};

describe.each(Object.entries(agents))("reckon run with %s", (agent, { flags, shell }) => {
  const argv = (prompt) => ["reckon", "run", "--agent", agent, "--label", "T-1", "--json", "--", prompt, ...flags];

  test("a fresh task, an append and a handoff with a note each cost what the mock billed", async () => {
    const { mock, run, client } = await createAgentEnvironment();
    const task = async (prompt, ...steps) => {
      mock.steps = steps;
      const record = JSON.parse(await run(...argv(prompt)));
      expect(record).toMatchObject({
        state: "measured",
        outcome: "done",
        measured: mock.takeBilledUsage(),
        git: { branch: "trunk" },
      });
      return record;
    };
    const fresh = await task("-- $(first) task", shell("cat a.txt"), shell("echo beta >> a.txt"));
    expect(fresh).toMatchObject({
      route: "handoff",
      measured: { requests: 3, shellCommands: 2, filesChanged: ["a.txt"] },
    });
    expect(mock.getLastRequestText()).toContain("-- $(first) task");

    mock.context = 130_000;
    expect(await task("second", shell("ls"))).toMatchObject({ route: "append", sessions: fresh.sessions });
    expect(mock.getLastRequestText()).toContain("(first) task");

    const handoff = await task("third", "THE-NOTE", () => {
      mock.context = 20_000;
    });
    expect(handoff).toMatchObject({ route: "handoff", fromSessionId: fresh.sessionId, measured: { requests: 2 } });
    expect(mock.getLastRequestText()).toMatch(/THE-NOTE.*third/);
    expect(mock.getLastRequestText()).not.toContain("(first) task");
    expect((await client.label("T-1")).requests).toBe(mock.usageLog.length);
  });

  const runWith = (...options) => ["reckon", "run", "--agent", agent, "--json", ...options, "--", "go", ...flags];

  test("a task that names no model does not run on the last task's", async () => {
    const { mock, run } = await createAgentEnvironment();
    await run(...runWith("--model", agent === "claude" ? "haiku" : "gpt-5.4"));
    const firstModel = mock.bodies.at(-1).model;
    expect(firstModel).toMatch(/haiku|5\.4/);
    expect(JSON.parse(await run(...runWith())).route).toBe("handoff");
    expect(mock.bodies.at(-1).model).not.toBe(firstModel);
  });

  test.each([true, false])("a budget stops an appended task (daemon: %s)", async (daemon) => {
    const { mock, run, start } = await createAgentEnvironment({ daemon });
    await run(...runWith());
    mock.steps = Array.from({ length: 40 }, () => () => sleep(200, shell("ls")));
    const { child, ended } = start(...runWith("--budget-usd", "0.05"));
    child.stdin.end();
    const { status, stdout } = await ended;
    const task = JSON.parse(stdout);
    expect([status, task.route, task.stoppedBy]).toEqual([3, "append", "budget"]);
    expect(task.measured.usd).toBeGreaterThan(0.05);
    expect(mock.steps.length).toBeGreaterThan(20);
  });

  test("reckon cancel stops the agent, and the next task continues its session", async () => {
    const { mock, run, start, client } = await createAgentEnvironment();
    mock.steps = [shell("ls"), "hang"];
    const { child, ended } = start(...argv("go"));
    child.stdin.end();
    await waitUntil(() => mock.isHanging);
    const [{ id }] = (await client.tasks()).tasks;
    await run("reckon", "cancel", id);
    const { status, stdout } = await ended;
    expect(status).toBe(4);
    expect(JSON.parse(await run(...argv("again")))).toMatchObject({
      route: "append",
      sessionId: JSON.parse(stdout).sessionId,
    });
  });

  test("the agent compacts at handoffLimit", async () => {
    const { mock, run, client } = await createAgentEnvironment();
    await client.patchSettings({ appendLimit: 60_000, handoffLimit: 90_000 });
    const stepAt = (context) => () => {
      mock.context = context;
      return shell("ls");
    };
    const listRoles = async (...steps) => {
      mock.steps = steps;
      const { id } = JSON.parse(await run(...runWith("--relation", "isolated")));
      return (await client.requests(id)).requests.map(({ role }) => role);
    };
    expect(await listRoles(stepAt(20_000), stepAt(85_000))).not.toContain("compaction");
    expect(await listRoles(stepAt(20_000), stepAt(91_000))).toContain("compaction");
  });

  test("flags that only suit the first turn work on an append and a handoff too", async () => {
    const { mock, run, cwd } = await createAgentEnvironment();
    writeFileSync(
      join(cwd, "a.png"),
      Buffer.from(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
        "base64",
      ),
    );
    const extraFlags =
      agent === "codex"
        ? ["--service-tier", "flex", "-i", "a.png"]
        : ["--output-format", "stream-json", "--verbose", "--include-partial-messages"];
    for (const [route, context, steps] of [
      ["handoff", 20_000, []],
      ["append", 130_000, []],
      ["handoff", 20_000, ["THE-NOTE"]],
    ]) {
      Object.assign(mock, { context, steps });
      expect(JSON.parse(await run(...argv("go"), ...extraFlags))).toMatchObject({
        route,
        outcome: "done",
        measured: mock.takeBilledUsage(),
      });
    }
    expect(mock.getLastRequestText()).toContain("THE-NOTE");
  });

  test("Ctrl-C still finishes the task, with no daemon too", async () => {
    const { mock, start } = await createAgentEnvironment({ daemon: false });
    mock.steps = [shell("ls"), "hang"];
    const { child, ended } = start(...argv("go"));
    await waitUntil(() => mock.isHanging);
    process.kill(-child.pid, "SIGINT");
    const { status, stdout } = await ended;
    expect(status).toBe(130);
    expect(JSON.parse(stdout)).toMatchObject({
      state: "measured",
      outcome: "abandoned",
      measured: mock.takeBilledUsage(),
    });
  });
});

test("a Claude task owns its background subagent, which outlasts its parent's answer", async () => {
  const { mock, run } = await createAgentEnvironment();
  const look = { description: "look", prompt: "SUBTASK", subagent_type: "general-purpose", run_in_background: true };
  mock.steps = [["Agent", look], "started it"];
  mock.subagentSteps = [() => sleep(1000, ["Bash", { command: "cat a.txt" }])];
  const task = JSON.parse(await run("reckon", "run", "go", "--json", "--", ...agents.claude.flags));
  expect(task.measured).toMatchObject({ ...mock.takeBilledUsage(), requests: 5, toolCalls: 2 });
});

describe("the examples in docs/orchestrators.md", () => {
  const page = readFileSync(join(REPOSITORY_DIRECTORY, "docs/orchestrators.md"), "utf8");
  const [cli, queue, agentSdk, curl, python, shadow] = Array.from(
    page.matchAll(/```\w+\n(.*?)```/gs),
    ([, code]) => code,
  );

  async function withExample(name, code) {
    const bench = await createAgentEnvironment();
    mkdirSync(join(bench.cwd, "node_modules"));
    symlinkSync(REPOSITORY_DIRECTORY, join(bench.cwd, "node_modules/reckond"));
    symlinkSync(
      join(REPOSITORY_DIRECTORY, "node_modules/.cache/agents/node_modules/@anthropic-ai"),
      join(bench.cwd, "node_modules/@anthropic-ai"),
    );
    writeFileSync(join(bench.cwd, name), code);
    return bench;
  }

  test("reckon run", async () => {
    const { mock, run, client } = await withExample("task.sh", cli);
    expect(await run("sh", "-e", "task.sh")).toBe("ok\nok\n");
    expect(await client.label("PROJ-12")).toMatchObject({
      ...mock.takeBilledUsage(),
      tasks: [{ agent: "codex" }, { agent: "claude" }],
    });
  });

  test.each([
    ["node", "task.mjs", agentSdk],
    ["bash", "task.sh", curl],
    ["python3", "task.py", python],
  ])("%s %s starts, appends and hands off", async (program, name, code) => {
    const { mock, run, client } = await withExample(name, code);
    for (const [route, context, steps] of [
      ["handoff", 20_000, []],
      ["append", 130_000, []],
      ["handoff", 130_000, ["THE-NOTE"]],
    ]) {
      Object.assign(mock, { context, steps });
      const printed = await run(program, name, "go");
      const [task] = (await client.tasks()).tasks;
      expect(task).toMatchObject({ route, outcome: "done", measured: mock.takeBilledUsage() });
      expect(printed).toMatch(new RegExp(`${route}: measured ${task.measured.cost}`));
    }
    expect(mock.getLastRequestText()).toContain("THE-NOTE");
  });

  test("the queue runs its tickets in worktrees, in at most 20 lines", async () => {
    expect(queue.trim().split("\n").length).toBeLessThanOrEqual(20);
    const { mock, run, client } = await withExample("queue.ts", queue);
    const failFirstAttempt = async ({ messages }) =>
      JSON.stringify(messages).includes("ticket A-1") && (await client.tasks({ outcome: "failed" })).tasks.length === 0
        ? "reject"
        : "ok";
    mock.steps = Array(30).fill(failFirstAttempt);
    expect(await run("node", "queue.ts", "A-1", "B-2", "C-3", "D-4")).toContain("A-1, attempt 2: done");
    const { tasks } = await client.tasks({ outcome: "done" });
    expect(tasks.map(({ label, cwd }) => [label, cwd.split("/").at(-1)]).sort()).toEqual(
      ["A-1", "B-2", "C-3", "D-4"].map((label) => [label, label]),
    );
    expect(new Set(tasks.map(({ meta }) => meta.worker)).size).toBe(3);
    expect(tasks.reduce((sum, { measured }) => sum + measured.requests, 0)).toBe(mock.usageLog.length);
  });

  test("shadow mode measures a task without following the route", async () => {
    const { mock, run, client } = await withExample("shadow.mjs", shadow);
    mock.context = 130_000;
    const { session_id } = JSON.parse(await run("claude", "-p", "first", "--output-format", "json"));
    mock.takeBilledUsage();
    expect(await run("node", "shadow.mjs", "go", session_id)).toContain("append, advised handoff");
    expect((await client.tasks()).tasks).toMatchObject([{ sessions: [session_id], measured: mock.takeBilledUsage() }]);
  });
});

test("inside Codex's sandbox the meter reports the missing permission, and attaches to the session once it is granted", async () => {
  const { mock, run, env, client } = await createAgentEnvironment();
  const strict = ["slash_tmp", "tmpdir_env_var"].flatMap((name) => [
    "-c",
    `sandbox_workspace_write.exclude_${name}=true`,
  ]);
  // Its login shell has a PATH of its own.
  const start = agents.codex.shell(`'${process.execPath}' '${CLI_PATH}' meter start C-1`);
  mock.steps = [start];
  await run("codex", "exec", ...strict, "go");
  expect(mock.bodies.at(-1).input.at(-1).output).toContain("make RECKON_HOME writable");
  mock.steps = [start];
  await run("codex", "exec", ...strict, "--add-dir", env.RECKON_HOME, "go");
  expect((await client.label("C-1")).tasks).toMatchObject([{ agent: "codex", measured: { turns: 1 } }]);
});
