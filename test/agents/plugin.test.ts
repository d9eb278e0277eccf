import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { appendToFile } from "../support/files.ts";
import { waitUntil } from "../support/process.ts";
import { createAgentEnvironment, REPOSITORY_DIRECTORY } from "./environment.ts";

const SESSION = "00000000-0000-4000-8000-000000000001";

async function installPlugin(options) {
  const bench = await createAgentEnvironment(options);
  await bench.run("claude", "plugin", "marketplace", "add", REPOSITORY_DIRECTORY);
  await bench.run("claude", "plugin", "install", "reckon@reckon");
  let flag = "--session-id";
  async function say(prompt, ...steps) {
    bench.mock.steps = steps;
    const argv = [
      "claude",
      "-p",
      prompt,
      flag,
      SESSION,
      "--permission-mode",
      "manual",
      "--allowedTools",
      "Read,Edit,Agent,Skill",
    ];
    flag = "--resume";
    return bench.run(...argv);
  }
  return { ...bench, say, read: (name, more) => ["Read", { file_path: join(bench.cwd, name), ...more }] };
}

/** Whether each tool result that the model has been sent is the guard's denial. */
const listDenials = ({ bodies }) =>
  bodies
    .at(-1)
    .messages.flatMap(({ content }) => (Array.isArray(content) ? content : []))
    .filter(({ type }) => type === "tool_result")
    .map(({ content }) => JSON.stringify(content).includes("reckon: you have already read"));

test("the marketplace and the plugin are valid", async () => {
  const { run } = await createAgentEnvironment({ daemon: false });
  for (const directory of [".", "client/plugin"])
    expect(await run("claude", "plugin", "validate", "--strict", join(REPOSITORY_DIRECTORY, directory))).toContain(
      "Validation passed",
    );
});

test("a meter runs from start to receipt, and its label never reaches a shell", async () => {
  const { mock, say, read, client, cwd } = await installPlugin();
  const label = "it's $(touch pwned); T-1";
  await say("before");
  mock.takeBilledUsage();
  await say(`/reckon:meter start ${label}`);
  expect(mock.getLastRequestText()).toContain(`is measuring session ${SESSION}`);
  await say("work", read("a.txt"), [
    "Edit",
    { file_path: join(cwd, "a.txt"), old_string: "alpha", new_string: "beta" },
  ]);
  await say("/reckon:meter end");
  expect(mock.getLastRequestText()).toMatch(
    /git at start +trunk.*list price +\$0\.\d+.*2 turns, 4 requests.*files changed +1: a.txt/,
  );

  const { tasks, requests, tokens } = await client.label(label);
  expect([tasks.length, tasks[0].state, existsSync(join(cwd, "pwned"))]).toEqual([1, "measured", false]);
  // The request that relays the receipt comes after the end.
  expect([requests, tokens.output]).toEqual([4, mock.takeBilledUsage().tokens.output - mock.usageLog.at(-1).output]);
});

test("the skill lets the model start a meter in the middle of a turn", async () => {
  const { mock, say, client } = await installPlugin();
  await say("measure this", ["Skill", { skill: "reckon:cost" }], ["Bash", { command: "reckon meter start 'T-2'" }]);
  expect(await client.label("T-2")).toMatchObject({
    requests: 1,
    tokens: mock.usageLog.at(-1),
    tasks: [{ sessions: [SESSION] }],
  });
});

test("a meter moves to the new session after /clear", async () => {
  const { mock, start, client, cwd } = await installPlugin();
  const { id } = await client.meter({ cwd, sessionId: SESSION });
  const { child, ended } = start(
    "claude",
    "-p",
    "--session-id",
    SESSION,
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
  );
  const send = (content) =>
    child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
  send("one");
  await waitUntil(async () => (await client.task(id)).measured);
  send("/clear");
  await waitUntil(async () => (await client.task(id)).sessions.length === 2);
  send("two");
  child.stdin.end();
  await ended;
  expect((await client.finish(id)).measured).toMatchObject({ ...mock.takeBilledUsage(), requests: 2 });
});

test("the guard denies a re-read, but allows a retry, a changed file, a partial read and a truncated read", async () => {
  const { mock, say, read, client, cwd } = await installPlugin();
  await client.patchSettings({ rereadGuard: true });
  writeFileSync(join(cwd, "b.txt"), "one\ntwo\nthree\n");
  writeFileSync(join(cwd, "long.txt"), "a line of some length, over and over again\n".repeat(5000));
  const changed = () => {
    appendFileSync(join(cwd, "a.txt"), "more\n");
    return read("a.txt");
  };
  const [a, long] = [read("a.txt"), read("long.txt")];
  await say("go", a, a, a, changed, read("b.txt", { limit: 1 }), read("b.txt"), long, long);
  expect(listDenials(mock)).toEqual([false, true, false, false, false, false, false, false]);
});

test("a subagent may read what its parent has", async () => {
  const { mock, say, read, client } = await installPlugin();
  await client.patchSettings({ rereadGuard: true });
  const seen = [];
  mock.subagentSteps = [read("a.txt"), read("a.txt"), () => void seen.push(...listDenials(mock))];
  await say("go", read("a.txt"), [
    "Agent",
    { description: "d", prompt: "SUBTASK", subagent_type: "general-purpose", run_in_background: false },
  ]);
  expect(seen).toEqual([false, true]);
});

test("with no daemon the hooks print nothing, and the meter still works", async () => {
  const { mock, say, read } = await installPlugin({ daemon: false });
  await say("/reckon:meter show");
  expect(mock.getLastRequestText()).toContain("no meter is running");
  await say("/reckon:meter start --lane fix");
  expect(await say("go", read("a.txt"), read("a.txt"))).toBe("ok\n");
  expect(mock.getLastRequestText()).not.toMatch(/hook (error|success)|already read all/i);
  await say("/reckon:meter");
  expect(mock.getLastRequestText()).toContain("Running: t1-");
});

test("the notes hook reaches the model, and leaves out a note once it has been read", async () => {
  const { mock, say, read, client, cwd } = await installPlugin();
  appendToFile(join(cwd, "docs/refunds.md"), "# Refunds\n\nA chargeback reverses the ledger entry.\n");
  appendToFile(join(cwd, "docs/deploy.md"), "# Deploying\n\nRoll out the canary first.\n");
  await client.patchSettings({ noteFolders: ["docs"], suggestNotes: true });
  const hints = () => mock.getLastRequestText().match(/Notes that may help[^"\\]*/g);
  await say("why does a chargeback change the ledger?", read("docs/refunds.md"));
  expect(hints()).toEqual([expect.stringMatching(/: docs\/refunds.md \(~\d+\)$/)]);
  await say("and the chargeback ledger again?");
  expect(hints()).toHaveLength(1);
});

test("the notes skill lets the model read a section with no further permission", async () => {
  const { mock, say, cwd } = await installPlugin({ daemon: false });
  appendToFile(join(cwd, "n.md"), "# One\nfirst\n# Two\nSECOND-PART\n");
  await say("look", ["Skill", { skill: "reckon:notes" }], ["Bash", { command: "reckon notes section n.md 'two'" }]);
  expect(mock.getLastRequestText()).toContain("SECOND-PART");
});
