import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { ClaudeSession } from "../support/agents.ts";
import { createTestApplication } from "../support/application.ts";
import { launchChromium } from "../support/browser.ts";
import { writeLongSession } from "../support/long-sessions.ts";
import { CLI_PATH, runCli, runCliJson, spawnDaemon, waitUntil } from "../support/process.ts";
import { createScratchEnvironment, FIXTURES_DIRECTORY, fixtureNames } from "../support/scratch.ts";
import { PASSWORD, startPostgres } from "./postgres.ts";

let postgres = null;
beforeAll(async () => {
  postgres = await startPostgres();
}, 60_000);
afterAll(() => postgres.remove());

const createMachine = (url, variables = {}) => createScratchEnvironment({ RECKON_TEAM_URL: url, ...variables });
const pickTotals = ({ requests, tokens, usd, cost, key }) => ({
  ...{ requests, tokens, key, cost: expect.closeTo(cost, 1) },
  usd: usd === null ? null : expect.closeTo(usd, 6),
});

test("20 machines with overlapping transcripts, killed on both sides, total one import of all the files", async () => {
  const url = await postgres.createDatabase();
  // Some sets hold one session at two stages, under one file name.
  const names = fixtureNames.filter((name) =>
    /^(claude|codex)-(tools|fork|resume|subagent|compact-manual|multi-turn|code-mode)$/.test(name),
  );
  const all = createMachine(url);
  const machines = Array.from({ length: 20 }, () => createMachine(url));
  for (const [index, { dir, env }] of machines.entries()) {
    for (const name of [names[index % names.length], names[(3 * index + 1) % names.length]])
      cpSync(join(FIXTURES_DIRECTORY, name), dir, { recursive: true });
    const session = new ClaudeSession(env, Date.now, { model: "claude-opus-4-8" });
    for (let turn = 0; turn < 60; turn++) session.turn({ input: 1000 + turn });
    for (const agent of ["claude", "codex"]) {
      mkdirSync(join(dir, agent), { recursive: true });
      cpSync(join(dir, agent), join(all.dir, agent), { recursive: true });
    }
  }
  const startSync = ({ env }) => spawn(process.execPath, [CLI_PATH, "team", "sync"], { env, stdio: "ignore" });
  const countMachines = () =>
    postgres.query(url, "SELECT FROM reckon.machines").then(
      ({ length }) => length,
      () => 0,
    );
  const children = machines.map(startSync);
  const exits = Promise.all(children.map((child) => once(child, "exit")));
  await waitUntil(async () => (await countMachines()) > 0, 40_000);
  for (const child of children.filter((_, index) => index % 3 === 0)) child.kill("SIGKILL");
  await sleep(100);
  await postgres.kill();
  await postgres.start();
  await exits;
  const statuses = await Promise.all(machines.map((machine) => once(startSync(machine), "exit")));
  expect(statuses.map(([status]) => status)).toEqual(machines.map(() => 0));

  for (const args of [
    [],
    ["--by", "day,model"],
    ["--by", "agent", "--since", "2027-01-01 08:07"],
    ["--model", "opus"],
  ]) {
    const env = { ...all.env, TZ: "Asia/Kathmandu" };
    const [local, team] = [await runCliJson(env, "usage", ...args), await runCliJson(env, "team", "usage", ...args)];
    const { key: _key, ...totals } = pickTotals(local);
    expect(team).toMatchObject({ ...totals, ...(local.groups && { groups: local.groups.map(pickTotals) }) });
  }
  expect(await countMachines()).toBe(20);
  expect(await runCliJson(machines[0].env, "team", "sync")).toMatchObject({ requests: 0 });
}, 120_000);

test("it sends what the dry run lists, with no path, and revises it", async () => {
  const url = await postgres.createDatabase();
  const machines = ["ann", "bob"].map((user) =>
    createMachine(url, { RECKON_TEAM_USER: user, RECKON_TEAM_MACHINE: "laptop" }),
  );
  for (const [index, { dir, env }] of machines.entries()) {
    const cwd = join(dir, "zqPATH");
    execFileSync("git", ["init", "-q", cwd]);
    const remote = ["git@github.com:acme/shop.git", "https://me:zqPATH@github.com/acme/shop"][index];
    execFileSync("git", ["-C", cwd, "remote", "add", "origin", remote]);
    new ClaudeSession(env, Date.now, { cwd }).turn();
    await runCli(env, "route", "--cwd", cwd, "--label", "it's");
    const preview = await runCliJson(env, "team", "sync", "--dry-run");
    expect(JSON.stringify(preview)).not.toContain("zqPATH");
    expect(await runCliJson(env, "team", "sync")).toEqual({
      dryRun: false,
      requests: preview.rows.requests.length,
      tasks: 1,
      trials: 0,
    });
  }
  const [{ env }] = machines;
  const listKeys = async (...args) =>
    (await runCliJson(env, "team", "usage", ...args)).groups.map(({ key }) => key).sort();
  expect(await listKeys("--by", "project")).toEqual(["acme/shop"]);
  expect(await listKeys("--by", "user", "--project", "shop")).toEqual(["ann", "bob"]);
  expect(await listKeys("--by", "machine")).toEqual([
    expect.stringMatching(/^laptop \(/),
    expect.stringMatching(/^laptop \(/),
  ]);
  expect(
    JSON.stringify(await postgres.query(url, "SELECT * FROM reckon.requests, reckon.tasks t, reckon.usage u")),
  ).not.toContain("zqPATH");

  expect((await runCliJson(env, "team", "usage", "--user", "ann")).usd).toBeNull();
  await runCli(env, "settings", 'prices={"claude-test": {"input": 10}}');
  await runCli(env, "label", "'; DROP TABLE x; --", "--since", "1d");
  await runCli({ ...env, RECKON_TEAM_MACHINE: "renamed" }, "team", "sync");
  expect(await runCliJson(env, "team", "usage", "--machine", "renamed", "--by", "label")).toMatchObject({
    requests: 1,
    usd: (await runCliJson(env, "usage")).usd,
    groups: [{ key: "'; DROP TABLE x; --" }],
  });
  expect(await listKeys("--by", "machine")).toEqual(["laptop", "renamed"]);
});

test("a daemon syncs by itself, and the dashboard shows the team", async () => {
  const { env } = createMachine(await postgres.createDatabase(), { RECKON_TEAM_USER: "ann" });
  new ClaudeSession(env, Date.now, { model: "claude-opus-4-8" }).turn({ input: 199_500, output: 100 });
  const { client } = await spawnDaemon(env);
  await waitUntil(async () => (await client.teamStatus()).syncedAt !== null);
  expect(await client.teamStatus()).toMatchObject({ configured: true, lagSeconds: 0, error: null });
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto((await client.link()).url);
  await page.getByRole("link", { name: "Explore" }).click();
  await page.getByLabel("Figures of").selectOption("team");
  await page.getByLabel("Group by").selectOption("user");
  expect(await page.getByRole("row", { name: /^ann/ }).innerText()).toContain("$1.00");
});

test("a server that hangs delays no route and no stop", async () => {
  const server = createServer((socket) => socket.on("error", () => {}));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const { env } = createMachine(`postgres://team:x@127.0.0.1:${server.address().port}/team`);
  const { client, child } = await spawnDaemon(env);
  await once(server, "connection");
  expect((await client.route({ cwd: "/srv/shop" })).taskId).toMatch(/^t1-/);
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("a failure shows in status and doctor without the password, and loses no row", async () => {
  const url = await postgres.createDatabase();
  const { env } = createMachine(url);
  new ClaudeSession(env, Date.now).turn();
  await postgres.kill();
  const results = [];
  for (const args of [["team", "sync"], ["team", "status"], ["doctor"]]) results.push(await runCli(env, ...args));
  await postgres.start();
  expect(results.map(({ status }) => status)).toEqual([1, 0, 1]);
  for (const { stdout, stderr } of results) expect(stdout + stderr).toContain("ECONNREFUSED");
  for (const wrongUrl of [
    url.replace("CANARY", "CANARY2"),
    url.replace(encodeURIComponent(PASSWORD), PASSWORD),
    "zqCANARY",
  ])
    results.push(await runCli({ ...env, RECKON_TEAM_URL: wrongUrl }, "team", "sync"));
  expect(JSON.stringify(results) + readFileSync(join(env.RECKON_HOME, "store/data.mdb"))).not.toContain("CANARY");
  expect(await runCliJson(env, "team", "sync")).toMatchObject({ requests: 1 });
  expect(await runCliJson(env, "team", "status")).toMatchObject({ error: null, lagSeconds: 0 });
});

test("a certificate is verified, against sslrootcert if that is given", async () => {
  const url = `${(await postgres.createDatabase()).replace("127.0.0.1", "localhost")}?sslmode=require`;
  expect((await runCli(createMachine(url).env, "team", "sync")).stderr).toContain("self-signed certificate");
  expect(
    (await runCli(createMachine(`${url}&sslrootcert=${postgres.certificatePath}`).env, "team", "sync")).status,
  ).toBe(0);
});

test("the manual's recipe for a CI runner works as written, also when its job fails", async () => {
  const url = await postgres.createDatabase();
  const { dir, env } = createMachine(url);
  const [, recipe] = /## On a CI runner.*?```sh\n(.*?)```/s.exec(
    readFileSync(new URL("../../docs/team.md", import.meta.url), "utf8"),
  );
  mkdirSync(join(dir, "bin"));
  symlinkSync(CLI_PATH, join(dir, "bin/reckon"));
  symlinkSync("/bin/false", join(dir, "bin/claude"));
  new ClaudeSession(env, Date.now).turn();
  const job = spawn("sh", ["-ec", recipe], {
    cwd: dir,
    env: { ...env, PATH: `${dir}/bin:${env.PATH}` },
    stdio: "ignore",
  });
  expect(await once(job, "exit")).toEqual([1, null]);
  expect(await postgres.query(url, "SELECT user_name, label, outcome FROM reckon.tasks")).toEqual([
    { user_name: "ci", label: "nightly", outcome: "failed" },
  ]);
  expect((await runCliJson(env, "team", "usage", "--user", "ci")).requests).toBe(1);
});

test("members' trials of one change are pooled", async () => {
  const url = await postgres.createDatabase();
  for (const member of [1, 2]) {
    const app = createTestApplication();
    await writeLongSession(app);
    await app.sweep();
    await app.api.apply();
    expect(await runCliJson({ ...app.env, RECKON_TEAM_URL: url }, "team", "sync")).toMatchObject({ trials: 1 });
    expect((await runCliJson(createMachine(url).env, "team", "savings")).trials).toMatchObject([
      { change: "Compact earlier", machines: member, savedUsd: null },
    ]);
  }
});

test("a copied store is another machine, whose rows add to the original's", async () => {
  const url = await postgres.createDatabase();
  const [ann, bob] = ["ann", "bob"].map((user) => createMachine(url, { RECKON_TEAM_USER: user }));
  const session = new ClaudeSession(ann.env, Date.now, { model: "/home/zqPATH/model.gguf" }).turn();
  await runCli(ann.env, "team", "sync");
  const earlierText = readFileSync(session.path);
  session.turn();
  cpSync(ann.dir, bob.dir, { recursive: true });
  writeFileSync(session.path, earlierText);
  await runCli(bob.env, "label", "B", "--since", "1d");
  await runCli(bob.env, "settings", 'prices={"model.gguf": {"input": 10}}');
  for (const { env } of [bob, ann]) await runCli(env, "team", "sync");
  expect(
    await postgres.query(url, "SELECT user_name, model, label, usd > 0 AS is_priced FROM reckon.requests ORDER BY 1"),
  ).toEqual(["ann", "bob"].map((user_name) => ({ user_name, model: "model.gguf", label: "B", is_priced: true })));
});
