import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { appendToFile } from "../support/files.ts";
import { CLI_PATH, spawnDaemon } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";
import { startMockApi } from "./mock.ts";

if (Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error('these tests need a loopback-only network namespace: use "npm run test:agents"');

export const REPOSITORY_DIRECTORY = fileURLToPath(new URL("../..", import.meta.url));

/** A git repository, the two CLIs set up for a mock, and `reckon` on the path. */
export async function createAgentEnvironment({ daemon = true } = {}) {
  const mock = await startMockApi();
  const { dir, env: scratchEnv } = createScratchEnvironment();
  const [cwd, bin] = [join(dir, "shop"), join(dir, "bin")];
  const env = {
    ...scratchEnv,
    PATH: `${bin}:${scratchEnv.PATH}`,
    ANTHROPIC_API_KEY: "dummy",
    ANTHROPIC_BASE_URL: mock.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    MOCK_KEY: "dummy",
  };
  for (const directory of [cwd, bin]) mkdirSync(directory);
  symlinkSync(CLI_PATH, join(bin, "reckon"));
  writeFileSync(join(cwd, "a.txt"), "alpha\n");
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.test", ...args], { cwd, env });
  for (const args of [
    ["init", "-qb", "trunk"],
    ["add", "."],
    ["commit", "-qm", "first"],
  ])
    git(...args);
  appendToFile(
    join(env.CODEX_HOME, "config.toml"),
    `model = "gpt-5.5"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
model_providers.mock = { name = "mock", base_url = "${mock.url}/v1", env_key = "MOCK_KEY", wire_api = "responses" }
`,
  );

  /** Starts a command in a process group of its own, as a shell would. */
  function start(command, ...args) {
    const child = spawn(command, args, { cwd, env, detached: true });
    onTestFinished(() => child.exitCode === null && child.signalCode === null && process.kill(-child.pid, "SIGKILL"));
    const ended = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
    return { child, ended: ended.then(([[status], stdout, stderr]) => ({ status, stdout, stderr })) };
  }

  async function run(...argv) {
    const { child, ended } = start(...argv);
    child.stdin.end();
    const { status, stdout, stderr } = await ended;
    if (status !== 0) throw new Error(`${argv.join(" ")} exited with ${status}: ${stdout}${stderr}`);
    return stdout;
  }

  return { mock, cwd, env, start, run, client: daemon ? (await spawnDaemon(env)).client : null };
}
