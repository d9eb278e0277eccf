import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { applySplices } from "../../daemon/agents/config/format.ts";
import { readSettingsFile } from "../../daemon/agents/config/settings-file.ts";
import { getAgentAdapter } from "../../daemon/agents/registry.ts";
import { appendToFile } from "../support/files.ts";
import { waitUntil } from "../support/process.ts";
import { createAgentEnvironment } from "./environment.ts";

const CLAUDE_MODEL = "claude-sonnet-4-6";

/** For each agent: the variables and files that point it at the mock, its flags and its shell tool. */
const agents = {
  gemini: (url) => ({
    variables: { GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: url },
    files: { ".gemini/settings.json": { security: { auth: { selectedType: "gemini-api-key" } } } },
    flags: ["--skip-trust", "--yolo", "--model", "gemini-3.8-flash"],
    shell: "run_shell_command",
  }),
  opencode: (url) => ({
    variables: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_DEFAULT_PLUGINS: "1", OPENCODE_PURE: "1" },
    files: {
      ".config/opencode/opencode.json": {
        model: `anthropic/${CLAUDE_MODEL}`,
        provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: "dummy" } } },
      },
    },
    flags: ["--auto"],
    shell: "shell",
  }),
  pi: (url) => ({
    variables: { PI_OFFLINE: "1" },
    files: { ".pi/agent/models.json": { providers: { anthropic: { baseUrl: url, apiKey: "dummy" } } } },
    flags: ["--model", `anthropic/${CLAUDE_MODEL}`],
    shell: "bash",
  }),
  copilot: (url) => ({
    variables: {
      ...{ COPILOT_OFFLINE: "true", COPILOT_PROVIDER_TYPE: "anthropic", COPILOT_PROVIDER_BASE_URL: url },
      ...{ COPILOT_PROVIDER_API_KEY: "dummy", COPILOT_MODEL: "claude-sonnet-4.6" },
    },
    files: {},
    flags: ["--allow-all-tools"],
    shell: "bash",
  }),
  qwen: (url) => ({
    variables: { OPENAI_API_KEY: "dummy", OPENAI_BASE_URL: `${url}/v1`, OPENAI_MODEL: "qwen3-coder-plus" },
    files: { ".qwen/settings.json": { security: { auth: { selectedType: "openai" } } } },
    flags: ["--yolo"],
    shell: "run_shell_command",
  }),
};

describe.each(Object.entries(agents))("reckon run with %s", (agent, configure) => {
  test("a fresh task and an append are measured live, and cost what the mock billed", async () => {
    const { mock, env, run, client } = await createAgentEnvironment();
    const { variables, files, flags, shell } = configure(mock.url);
    Object.assign(env, variables);
    for (const [path, content] of Object.entries(files)) appendToFile(join(env.HOME, path), JSON.stringify(content));
    const callShell = (command) => [shell, { command, description: "A step" }];
    async function runTask(prompt, ...steps) {
      mock.steps = steps;
      const argv = ["reckon", "run", "--agent", agent, "--label", "T-1", "--json", "--", prompt, ...flags];
      const record = JSON.parse(await run(...argv));
      expect(record).toMatchObject({ state: "measured", outcome: "done", measured: mock.takeBilledUsage() });
      return record;
    }

    let liveRequests = 0;
    const fresh = await runTask("-- zqCANARY first", callShell("echo zqCANARY >> a.txt"), async () => {
      const countRequests = async () => (await client.tasks()).tasks[0].measured?.requests ?? 0;
      await waitUntil(async () => (await countRequests()) > 0);
      liveRequests = await countRequests();
    });
    expect(liveRequests).toBe(1);
    expect(fresh).toMatchObject({ route: "handoff", measured: { shellCommands: 1, filesChanged: ["a.txt"] } });

    const requestCount = mock.bodies.length;
    expect(await runTask("second", callShell("ls"))).toMatchObject({ route: "append", sessions: fresh.sessions });
    expect(JSON.stringify(mock.bodies[requestCount])).toMatch(/zqCANARY first.*second/);
    expect(readFileSync(join(env.RECKON_HOME, "store/data.mdb")).includes("zqCANARY")).toBe(false);
  });
});

test.each(["gemini", "qwen"])("%s asks for a summary only past the threshold that optimize writes", async (agent) => {
  const { mock, env, run } = await createAgentEnvironment({ daemon: false });
  const { variables, files, flags, shell } = agents[agent](mock.url);
  Object.assign(env, variables);
  const { format, toConfigEntry, getSettingsPath, readSettings } = getAgentAdapter(agent).costControls;
  const original = JSON.stringify(Object.values(files)[0], null, 2);
  appendToFile(
    getSettingsPath(env),
    applySplices(original, format.buildEditSplices(original, ...toConfigEntry("compactAt", 150_000))),
  );
  expect(readSettings(env, null, null).compactAt).toEqual({ value: 150_000, overriddenBy: null });
  for (const [context, expected] of [
    [140_000, false],
    [155_000, true],
  ]) {
    mock.context = context;
    mock.steps = ["ls", "pwd", "cat a.txt"].map((command) => [shell, { command, description: "A step" }]);
    await run("reckon", "run", "--agent", agent, "--fresh", "--", "go", ...flags);
    expect(JSON.stringify([mock.bodies, mock.unansweredBodies]).includes("<state_snapshot>"), `${context}`).toBe(
      expected,
    );
  }
});

/** For each agent with a threshold per model: its other settings, and a text that only its summary request has. */
const perModelAgents = {
  // Pi summarises only what precedes the tokens that it keeps, and the mock's conversation is short.
  pi: { settings: { ".pi/agent/settings.json": { compaction: { keepRecentTokens: 1 } } }, marker: "<conversation>" },
  opencode: { settings: {}, marker: "## Objective" },
};

describe.each(Object.entries(perModelAgents))(
  "the threshold that optimize writes for %s",
  (agent, { settings, marker }) => {
    const model = `anthropic/${CLAUDE_MODEL}`;

    test.each([
      [model, 140_000, false],
      [model, 155_000, true],
      ["anthropic/claude-haiku-4-5", 155_000, false],
    ])("on %s at %d tokens, a summary is requested: %s", async (sessionModel, context, expected) => {
      const { mock, env, run } = await createAgentEnvironment({ daemon: false });
      const { variables, files, flags, shell } = agents[agent](mock.url);
      Object.assign(env, variables);
      for (const [path, content] of Object.entries({ ...files, ...settings }))
        appendToFile(join(env.HOME, path), JSON.stringify(content));
      const { format, toConfigEntry, getSettingsPath, readSettings } = getAgentAdapter(agent).costControls;
      const file = getSettingsPath(env);
      const { text } = readSettingsFile(file, format);
      writeFileSync(
        file,
        applySplices(text, format.buildEditSplices(text, ...toConfigEntry("compactAt", 150_000, env, model))),
      );
      expect(readSettings(env, null, model).compactAt).toEqual({ value: 150_000, overriddenBy: null });

      const isSummaryRequest = (body) => JSON.stringify(body).includes(marker);
      mock.context = context;
      mock.steps = ["ls", "pwd"].map((command) => (body) => {
        if (!isSummaryRequest(body)) return [shell, { command, description: "A step" }];
        mock.context = 20_000;
        return `${marker}\n- Go on`;
      });
      const modelFlags = [...flags.filter((flag) => flag !== "--model" && flag !== model), "--model", sessionModel];
      await run("reckon", "run", "--agent", agent, "--fresh", "--", "go", ...modelFlags);
      expect(mock.bodies.some(isSummaryRequest)).toBe(expected);
      const { advice } = JSON.parse(await run("reckon", "optimize", "--agent", agent, "--json"));
      expect(advice[0].notes).toEqual([expect.stringContaining(`for ${sessionModel} alone`)]);
    });
  },
);
