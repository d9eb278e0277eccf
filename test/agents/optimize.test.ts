import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ClaudeSession, CodexSession } from "../support/agents.ts";
import { appendToFile } from "../support/files.ts";
import { writeLongSession } from "../support/long-sessions.ts";
import { createAgentEnvironment, REPOSITORY_DIRECTORY } from "./environment.ts";

const AGENTS = {
  claude: {
    argv: ["claude", "-p", "go", "--allowedTools", "Bash"],
    flags: ["--allowedTools", "Bash"],
    step: ["Bash", { command: "ls" }],
  },
  codex: { argv: ["codex", "exec", "go"], flags: [], step: ["exec_command", { cmd: "ls" }] },
};

/** Gives both agents a long history, and applies the advice. */
async function applyAdvice({ hasPlugin = false } = {}) {
  const bench = await createAgentEnvironment();
  const { env, mock, run } = bench;
  let now = Date.now() - 3 * 86_400_000;
  const tick = () => ++now;
  await writeLongSession(
    {
      claude: (options) => new ClaudeSession(env, tick, options),
      skip: (minutes) => {
        now += minutes * 60_000;
      },
    },
    { pauseMinutes: 20 },
  );
  const codex = new CodexSession(env, tick).begin();
  for (let index = 0; index < 300; index++) codex.record({ input: 700, read: 20_000 + 700 * index });
  codex.end();
  const files = [join(env.CLAUDE_CONFIG_DIR, "settings.json"), join(env.CODEX_HOME, "config.toml")];
  appendToFile(files[0], '{\n    "cleanupPeriodDays": 90\n}');
  if (hasPlugin) {
    await run("claude", "plugin", "marketplace", "add", REPOSITORY_DIRECTORY);
    await run("claude", "plugin", "install", "reckon@reckon");
  }
  const readFiles = () => files.map((path) => readFileSync(path, "utf8"));
  const originals = readFiles();
  const { advice, changes } = JSON.parse(await run("reckon", "optimize", "--apply", "--json"));

  /** Whether an agent compacts once its context has reached `context`. */
  async function isCompactedAt(context, agent, argv) {
    const before = mock.bodies.length;
    mock.steps = [20_000, context - 1700].map((tokens) => () => {
      mock.context = tokens;
      return AGENTS[agent].step;
    });
    mock.steps.push(() => {
      mock.context = 20_000;
    });
    await run(...argv);
    return mock.bodies.length - before > 3;
  }
  return {
    ...bench,
    files,
    originals,
    readFiles,
    changes,
    isCompactedAt,
    thresholds: Object.fromEntries(advice.map(({ agent, compactAt }) => [agent, compactAt])),
  };
}

test("each agent compacts where the advice said, Claude Code sends the lifetime, and rollback restores both files", async () => {
  const { mock, run, changes, thresholds, isCompactedAt, originals, readFiles } = await applyAdvice();
  for (const [agent, { argv }] of Object.entries(AGENTS)) {
    expect(await isCompactedAt(thresholds[agent] - 3000, agent, argv), agent).toBe(false);
    if (agent === "claude") expect(JSON.stringify(mock.bodies.at(-1))).toContain('"ttl":"1h"');
    expect(await isCompactedAt(thresholds[agent] + 3000, agent, argv), agent).toBe(true);
  }
  const applied = readFiles();
  for (const { id } of changes) await run("reckon", "rollback", id);
  // Codex adds the project's trust to its own file.
  expect(readFiles().map((text, index) => text.slice(0, originals[index].length))).toEqual(originals);
  expect(readFiles()).not.toEqual(applied);
}, 120_000);

test.each([
  ["claude", "routed", 250_000],
  ["codex", "routed", 244_800],
  ["claude", "plugin", 367_000],
])(
  "a control session of %s (%s) compacts at %i, and a treated one at the new threshold",
  async (agent, way, oldThreshold) => {
    const { thresholds, isCompactedAt, client } = await applyAdvice({ hasPlugin: way === "plugin" });
    const argv =
      way === "plugin"
        ? AGENTS.claude.argv
        : ["reckon", "run", "--agent", agent, "--relation", "isolated", "--", "go", ...AGENTS[agent].flags];
    const countCompacted = async (context) => {
      const results = [];
      for (let index = 0; index < 4; index++) results.push(await isCompactedAt(context, agent, argv));
      return results.filter(Boolean).length;
    };
    expect(await countCompacted(thresholds[agent] + 3000)).toBe(2);
    expect(await countCompacted(oldThreshold - 3000)).toBe(2);
    expect(await countCompacted(oldThreshold + 3000)).toBe(4);
    const trial = (await client.savings()).trials.find((candidate) => candidate.agent === agent);
    expect(trial).toMatchObject({ randomised: true, sessions: { control: 6, treated: 6 } });
  },
  180_000,
);

test("the plugin holds a prompt to a cold session once", async () => {
  const { mock, run, client, env, cwd } = await createAgentEnvironment();
  await run("claude", "plugin", "marketplace", "add", REPOSITORY_DIRECTORY);
  await run("claude", "plugin", "install", "reckon@reckon");
  await client.patchSettings({ holdAboveUsd: 0.5 });
  const id = crypto.randomUUID();
  const session = new ClaudeSession(env, () => Date.now() - 7_200_000, { id, cwd, model: "claude-opus-4-8" })
    .fill(20_000)
    .fill(200_000);
  // With `-p` the entry point would be the SDK's, and such a prompt is never held.
  env.CLAUDE_CODE_ENTRYPOINT = "editor";
  const send = () => run("claude", "-p", "go", "--resume", session.id);
  expect(await send()).toContain("cache has expired");
  expect(mock.bodies).toHaveLength(0);
  expect(await send()).toBe("ok\n");
  expect((await client.savings()).heldPrompts).toMatchObject([{ choice: "carriedOn", prompts: 1 }]);
});
