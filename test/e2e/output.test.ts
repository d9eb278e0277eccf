import { execFileSync } from "node:child_process";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPORT_RENDERERS } from "../../client/cli/commands/reports/render.ts";
import { formatBlocks } from "../../client/cli/output/blocks.ts";
import { openStore } from "../../daemon/store/store.ts";
import { REPORTS } from "../../proto/constants.ts";
import { ClaudeSession } from "../support/agents.ts";
import { CLI_PATH, runCli, runCliJson } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

function createHistory() {
  const { env } = createScratchEnvironment();
  new ClaudeSession(env, Date.now, { model: "claude-opus-4-8", cwd: "/srv/=a|[b](c)" }).turn({
    input: 199_500,
    output: 100,
  });
  return env;
}

test("plain reckon prints a summary, and help starts with the commands for a new user", async () => {
  const env = createHistory();
  expect((await runCli(env)).stdout).toMatch(/^Today +\$1.00 in 1 request/);
  const { stdout } = await runCli(env, "--help");
  expect(stdout).toMatch(/Start here:\n +usage .*?session .*?optimize .*?savings .*?open /s);
  expect(stdout).not.toMatch(/^Commands:/m);
  expect((await runCli(env, "usgae")).status).toBe(2);
});

test("usage prints CSV and Markdown by two keys, in which a user's text stays text", async () => {
  const env = createHistory();
  const args = ["usage", "--by", "project,model"];
  expect((await runCli(env, ...args, "--csv")).stdout).toMatch(
    /^project,model,usd,.*\n"\/srv\/=a\|\[b\]\(c\)","claude-opus-4-8",1,/,
  );
  expect((await runCli(env, ...args, "--format", "markdown")).stdout).toContain(
    "| /srv/=a\\|\\[b\\](c) | claude-opus-4-8 | $1.00 |",
  );
  for (const name of REPORTS)
    for (const format of ["--csv", "--markdown"])
      expect((await runCli(env, "report", name, format)).status, name).toBe(0);
});

test("bash completes commands, options and their values", () => {
  const script = `reckon() { "${process.execPath}" "${CLI_PATH}" "$@"; }; eval "$(reckon completion bash)"
    show() { COMP_WORDS=(reckon "$@"); COMP_CWORD=$#; _reckon; echo "\${COMPREPLY[*]}"; }
    show opt; show usage --br; show usage --by pr; show service unin`;
  expect(execFileSync("bash", ["-c", script], { env: createHistory(), encoding: "utf8" })).toBe(
    "optimize\n--branch\nproject pr\nuninstall\n",
  );
});

test("a question about recent days reads only the files that can matter", async () => {
  const { env } = createScratchEnvironment();
  const longAgo = Date.now() - 20 * 86_400_000;
  utimesSync(new ClaudeSession(env, () => longAgo).turn().path, longAgo / 1000, longAgo / 1000);
  new ClaudeSession(env, Date.now).turn();
  expect(await runCliJson(env, "usage", "--since", "monday")).toMatchObject({ requests: 1, importing: false });
  const store = openStore(join(env.RECKON_HOME, "store"));
  expect(store.cursors.count()).toBe(1);
  await store[Symbol.asyncDispose]();
  expect((await runCliJson(env, "usage")).requests).toBe(2);
});

test("usage and doctor print a shell command that prices an unpriced model", async () => {
  const { env } = createScratchEnvironment();
  new ClaudeSession(env, Date.now, { model: "private-1" }).turn({ input: 1_000_000, output: 0 });
  const [command] = /reckon settings '.*/.exec((await runCli(env, "usage")).stdout);
  expect((await runCli(env, "doctor")).stdout).toContain(command);
  execFileSync("bash", ["-c", `reckon() { "${process.execPath}" "${CLI_PATH}" "$@"; }; ${command}`], { env });
  expect((await runCliJson(env, "usage")).usd).toBe(3);
});

test("a negative modelled saving is printed as a loss", async () => {
  const report = await runCliJson(createHistory(), "report", "join");
  report.modelled.always = { cost: -50_000, usd: -0.25, share: -0.25, joins: 2 };
  expect(formatBlocks(REPORT_RENDERERS.join(report))).toMatch(/always +~\$0.25 loss +~25.0% loss +2/);
});
