import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PROJECT } from "../../support/agents.ts";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile } from "../../support/files.ts";
import { MODEL, writeLongSession } from "../../support/long-sessions.ts";
import { runCli, runCliJson, withPreloadScript } from "../../support/process.ts";

const ORIGINAL = '{\n\t// mine\n\t"env": { "TOKEN": "zqCANARY" }\n}';

async function createHistory({ text = ORIGINAL, ...options } = {}) {
  const app = createTestApplication();
  await writeLongSession(app, options);
  await app.sweep();
  const file = join(app.env.CLAUDE_CONFIG_DIR, "settings.json");
  if (text !== null) writeFileSync(file, text);
  return { app, file, readFile: () => readFileSync(file, "utf8") };
}

test("apply edits the target of a link and keeps its mode, and rollback restores it byte for byte", async () => {
  const { app, file, readFile } = await createHistory({ text: null, pauseMinutes: 20 });
  appendToFile(join(app.dir, "dotfiles/claude.json"), ORIGINAL);
  chmodSync(join(app.dir, "dotfiles/claude.json"), 0o640);
  symlinkSync(join(app.dir, "dotfiles/claude.json"), file);
  const { advice, changes } = await app.api.apply();
  expect(readFile()).toBe(
    ORIGINAL.replace("{", `{\n\t"promptCacheTtl": "1h",\n\t"autoCompactWindow": ${advice[0].compactAt + 33_000},`),
  );
  expect([lstatSync(file).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o640]);
  expect((await app.api.savings()).trials.map(({ setting }) => setting)).toEqual(["compactAt", "cacheLifetime"]);
  expect(await app.api.apply()).toMatchObject({
    changes: [],
    advice: [{ reason: expect.stringContaining("c1 is on trial") }],
  });
  expect(readFileSync(join(app.env.RECKON_HOME, "store/data.mdb")).includes("zqCANARY")).toBe(false);
  expect((await app.api.rollback(changes[0].id)).state).toBe("rolledBack");
  expect(readFile()).toBe(ORIGINAL);
});

test("a rolled-back trial's reason does not imply that it continues", async () => {
  const { app } = await createHistory({ text: '{"enabledPlugins": {"reckon@reckon": true}}' });
  await app.api.apply();
  await app.api.savings();
  await app.api.rollback("c1");
  expect((await app.api.savings()).trials[0].reason).toBe(
    "rolled back by hand; 0 control and 0 treated sessions measured, of 20 each",
  );
});

test("rollback removes a file that apply created", async () => {
  const { app, file } = await createHistory({ text: null });
  await app.api.apply();
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await app.api.rollback("c1");
  expect(existsSync(file)).toBe(false);
});

test("after a person's edit, rollback restores only the keys that still hold its values", async () => {
  const { app, file, readFile } = await createHistory({ pauseMinutes: 20 });
  await app.api.apply();
  writeFileSync(file, readFile().replace('"1h"', '"5m"').replace("mine", "edited"));
  expect((await app.api.savings()).trials.map(({ state }) => state)).toEqual(["trial", "ended"]);
  await app.api.rollback("c1");
  expect(readFile()).toBe(ORIGINAL.replace("mine", "edited").replace("{", '{\n\t"promptCacheTtl": "5m",'));
});

test("a broken file, and one that changed since its advice, are refused", async () => {
  const { app, file, readFile } = await createHistory();
  const [{ id }] = (await app.api.optimize()).advice;
  writeFileSync(file, "{}");
  await expect(app.api.apply({ adviceId: id })).rejects.toThrow("has changed");
  writeFileSync(file, '{"a": ');
  await expect(app.api.apply()).rejects.toThrow("not valid JSON");
  expect([readFile(), (await app.api.changes()).changes]).toEqual(['{"a": ', []]);
});

test.each(["before", "after"])(
  "a kill just %s the file is replaced leaves it whole, and the change on record",
  async (moment) => {
    const { app, file, readFile } = await createHistory();
    const killing = withPreloadScript(
      app.env,
      `const fs = require("fs"), rename = fs.renameSync;
    fs.renameSync = (from, to) => {
      if (to !== ${JSON.stringify(file)} || ${moment === "after"}) rename(from, to);
      if (to === ${JSON.stringify(file)}) process.kill(process.pid, "SIGKILL");
    };`,
    );
    await runCli(killing, "optimize", "--apply");
    expect(readFile().includes("autoCompactWindow")).toBe(moment === "after");
    expect((await runCliJson(app.env, "changes")).changes).toMatchObject([{ id: "c1", state: "trial" }]);
    expect(readFile()).toContain("autoCompactWindow");
    await runCli(killing, "rollback", "c1");
    expect((await runCliJson(app.env, "changes")).changes[0].state).toBe("rolledBack");
    expect(readFile()).toBe(ORIGINAL);
  },
);

const askToCompact = (app, { id }, cause = "auto") =>
  app.application.hooks.dispatchHookEvent({ event: "PreCompact", sessionId: id, cwd: PROJECT, cause });
/** Sessions that reach the threshold in a few requests, and then make 60 more. */
const getTrialShape = (compactAt, index) => ({
  start: 20_000,
  growth: 1000,
  requests: 60 + (index % 7),
  compactAt,
  firstGrowth: compactAt - 22_000,
});

test("the plugin holds back half of the sessions, and a real saving is claimed at 20 against 20", async () => {
  const { app } = await createHistory();
  const [{ compactAt }] = (await app.api.apply()).advice;
  const onThreshold = async (session) =>
    (await askToCompact(app, session)).decision === "block" ? 367_000 : compactAt;
  let control = null;
  for (let index = 0; index < 40; index++) {
    if (index === 36)
      expect((await app.api.savings()).trials[0]).toMatchObject({
        state: "trial",
        saving: null,
        sessions: { control: 18, treated: 18 },
      });
    const session = await writeLongSession(app, { ...getTrialShape(compactAt, index), onThreshold });
    await app.sweep();
    if ((await askToCompact(app, session)).decision) control = session;
  }
  expect(await askToCompact(app, control, "manual")).toEqual({});
  const { trials, measuredUsd } = await app.api.savings();
  const { saving, arms } = trials[0];
  expect(trials[0]).toMatchObject({ state: "kept", randomised: true, sessions: { control: 20, treated: 20 } });
  expect(saving.share).toBeCloseTo(1 - arms.treated.costPerRequest / arms.control.costPerRequest, 3);
  expect(saving.low > 0 && saving.billShare < saving.share).toBe(true);
  expect(measuredUsd / (arms.control.usd - arms.treated.usd)).toBeCloseTo(1, 1);
  expect(await askToCompact(app, control)).toEqual({});
});

test("a control session compacts at the old threshold even if its latest response is written after the hook runs", async () => {
  const { app } = await createHistory();
  await app.api.apply();
  const sessions = [1, 2, 3, 4].map(() => app.claude({ model: MODEL }).fill(20_000).fill(300_000));
  const controls = [];
  for (const session of sessions) if ((await askToCompact(app, session)).decision) controls.push(session);
  expect(controls).toHaveLength(2);
  app.clock.sleep = async () => controls[0].fill(370_000);
  expect(await askToCompact(app, controls[0])).toEqual({});
});

test("with no plugin, sessions before are compared with those after, and a more expensive change is rolled back", async () => {
  const { app, readFile } = await createHistory();
  for (let index = 0; index < 20; index++) await writeLongSession(app, { requests: 200 + index });
  await app.sweep();
  const [{ compactAt }] = (await app.api.apply()).advice;
  for (let index = 0; index < 20; index++)
    await writeLongSession(app, { ...getTrialShape(compactAt, index), output: 40_000 });
  await app.sweep();
  expect((await app.api.savings()).trials[0]).toMatchObject({
    state: "rolledBack",
    randomised: false,
    saving: null,
    reason: expect.stringContaining("higher"),
  });
  expect(readFile()).toBe(ORIGINAL);
  expect((await app.api.optimize()).advice[0].compactAt).toBeNull();
});

test("a trial is not measured while its sessions' tool calls are unread", async () => {
  const { app } = await createHistory();
  const [{ compactAt }] = (await app.api.apply()).advice;
  const { tailer, finder } = app.application;
  const { path } = await writeLongSession(app, getTrialShape(compactAt, 0));
  await tailer.readFiles(finder.findByPath(path).map((file) => ({ ...file, skipsDetail: true })));
  await tailer.importRequests();
  app.skip(60);
  const countTreated = async () => (await app.api.savings()).trials[0].sessions.treated;
  expect(await countTreated()).toBe(0);
  await app.sweep();
  expect(await countTreated()).toBe(1);
});

test("routed sessions get their arms through launch in balanced blocks, and keep them on an append", async () => {
  const { app } = await createHistory();
  const [{ compactAt }] = (await app.api.apply()).advice;
  const getThreshold = ({ launch: { args } }) => args[args.indexOf("--autocompact") + 1] - 33_000;
  const answers = [];
  for (let index = 0; index < 4; index++) answers.push(await app.route({ sessions: [] }));
  expect(answers.map(getThreshold).sort()).toEqual([compactAt, compactAt, 250_000, 250_000]);
  const { taskId, sessionId } = answers.find((answer) => getThreshold(answer) === 250_000);
  app.claude({ id: sessionId }).fill(5000);
  await app.api.finish(taskId);
  expect(getThreshold(await app.route({ sessions: [sessionId] }))).toBe(250_000);
});

test("a prompt to a large, cold session is held once, and the choice is counted", async () => {
  const app = createTestApplication();
  const sessions = [1, 2].map(() => app.claude({ model: MODEL }).fill(20_000).fill(300_000));
  const submit = ({ id }, fields = {}) =>
    app.application.hooks.dispatchHookEvent({
      event: "UserPromptSubmit",
      sessionId: id,
      cwd: PROJECT,
      prompt: "go",
      ...fields,
    });
  await app.api.patchSettings({ holdAboveUsd: 1 });
  expect(await submit(sessions[0])).toEqual({});
  app.skip(10);
  for (const fields of [{ headless: true }, { prompt: "/compact" }])
    expect(await submit(sessions[0], fields)).toEqual({});
  for (const session of sessions)
    expect((await submit(session)).reason).toMatch(
      /300k tokens will cost about \$1.88.*fresh session costs about \$0.12/,
    );
  expect(await submit(sessions[0])).toEqual({});
  sessions[0].turn({ write: 300_000, output: 0 });
  app.claude({ model: MODEL }).turn({ write: 20_000, output: 0 });
  await app.sweep();
  const { heldPrompts } = await app.api.savings();
  expect(Object.fromEntries(heldPrompts.map(({ choice, usd }) => [choice, usd]))).toEqual({
    carriedOn: 1.875,
    startedFresh: 0.125,
  });
});

test("advice for one project is not applied to all", async () => {
  const { app, readFile } = await createHistory();
  await expect(app.api.apply({ project: PROJECT })).rejects.toThrow("hold in every project");
  expect(readFile()).toBe(ORIGINAL);
});

test("a threshold that was advised is not lowered again", async () => {
  const { app, file } = await createHistory();
  const [{ compactAt }] = (await app.api.optimize()).advice;
  writeFileSync(file, JSON.stringify({ autoCompactWindow: compactAt + 33_000 }));
  expect((await app.api.optimize()).advice[0].compactAt).toBeNull();
});

test("rollback keeps a link that replaced the file that apply created", async () => {
  const { app, file, readFile } = await createHistory({ text: null });
  await app.api.apply();
  renameSync(file, join(app.dir, "moved.json"));
  symlinkSync(join(app.dir, "moved.json"), file);
  await app.api.rollback("c1");
  expect([lstatSync(file).isSymbolicLink(), JSON.parse(readFile())]).toEqual([true, {}]);
});

test.each([['{\n  // mine\n  "model": {\n    "name": "m"\n  }\n}\n'], ['{ "ui": {} }']])(
  "Gemini CLI's threshold is applied inside its section of %j, and rolled back",
  async (original) => {
    const app = createTestApplication();
    const getTime = () => new Date(app.tick()).toISOString();
    const lines = [
      { sessionId: "long", startTime: getTime() },
      { id: "prompt", timestamp: getTime(), type: "user", content: "go" },
    ];
    for (let index = 0; index < 400; index++) {
      const tokens = { input: 21_000 + 1000 * index, cached: 20_000 + 1000 * index, output: 100 };
      lines.push({ id: `${index}`, timestamp: getTime(), type: "gemini", model: "gemini-3.8-flash", tokens });
    }
    appendToFile(
      join(app.dir, ".gemini/tmp/shop/chats/session-long.jsonl"),
      lines.map((line) => `${JSON.stringify(line)}\n`).join(""),
    );
    const file = join(app.dir, ".gemini/settings.json");
    writeFileSync(file, original);
    await app.sweep();
    const [{ compactAt }] = (await app.api.apply()).advice;
    const { model } = JSON.parse(readFileSync(file, "utf8").replace("// mine", ""));
    expect(model.compressionThreshold).toBeCloseTo(compactAt / 1_048_576, 3);
    expect((await app.api.savings()).trials).toMatchObject([{ agent: "gemini", state: "trial", randomised: false }]);
    await app.api.rollback("c1");
    expect(readFileSync(file, "utf8")).toBe(original);
  },
);

test("changes and rollback print every key of the agent, with the session counts of savings", async () => {
  const { app, file } = await createHistory({ pauseMinutes: 20 });
  app.skip(1);
  await app.api.apply();
  const { stdout } = await runCli(app.env, "changes");
  const { trials } = await runCliJson(app.env, "savings");
  expect(trials.map(({ sessions }) => sessions)).toEqual(Array(2).fill({ control: 1, treated: 0 }));
  expect(stdout).toMatch(/c1 .* claude +autoCompactWindow +unset -> \d+ +trial .* 1\/20 +0\/20\n/);
  expect(stdout).toMatch(/c1 .* claude +promptCacheTtl +unset -> 1h +trial .* 1\/20 +0\/20\n/);
  expect(stdout).not.toContain("median");
  expect((await runCli(app.env, "rollback", "c1")).stdout.split("\n").slice(0, 3)).toEqual([
    `Rolled back c1 in ${file}:`,
    expect.stringMatching(/^ {2}autoCompactWindow \d+ -> unset$/),
    "  promptCacheTtl 1h -> unset",
  ]);
});
