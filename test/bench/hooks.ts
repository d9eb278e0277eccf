import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { createSeededRandom } from "../../daemon/base/statistics.ts";
import { ClaudeSession } from "../support/agents.ts";
import { getAgentEnvironment, writeFile } from "./corpus.ts";
import {
  createBenchEnvironment,
  measureMedians,
  RECKON_COMMAND,
  timeAction,
  WORK_DIRECTORY,
  waitUntilReady,
  withDaemon,
} from "./harness.ts";

const NOTES = 1000;

/** Random text with a Zipf-like word distribution. */
export const generateText = (random, words) =>
  Array.from({ length: words }, () => `w${Math.floor(30_000 ** random()).toString(36)}`).join(" ");

export function writeNotes(directory) {
  const random = createSeededRandom(1);
  for (let i = 0; i < NOTES; i++)
    writeFile(join(directory, `note-${i}.md`), `# Note ${i}\n\n${generateText(random, 1000)}\n`);
}

/** Each of the plugin's hooks as a whole process, in a session of 300 requests, with every option on. */
export async function benchmarkHooks({ directory, report }) {
  const cwd = join(WORK_DIRECTORY, "hooks");
  const env = createBenchEnvironment(directory);
  env.CLAUDE_CONFIG_DIR += `,${getAgentEnvironment(cwd).CLAUDE_CONFIG_DIR}`;
  writeNotes(join(cwd, "docs"));
  const session = new ClaudeSession(getAgentEnvironment(cwd), Date.now, { cwd }).prompt();
  for (let i = 0; i < 300; i++) session.tool("Read", { file_path: join(cwd, `${i}.ts`) });

  const random = createSeededRandom(2);
  const payload = { session_id: session.id, cwd };
  const timeNode = (args, input) =>
    timeAction(() => spawnSync(process.execPath, args, { env, input: JSON.stringify(input) }));
  const timeBareNode = () => timeNode(["-e", ""]);
  const timeHook = (hook_event_name, fields) =>
    timeNode([resolve("client/plugin/hook.cjs")], { ...payload, hook_event_name, ...fields });
  const read = { tool_name: "Read", tool_input: { file_path: join(cwd, "docs/note-1.md") } };
  const events = {
    SessionStart: () => timeHook("SessionStart", { source: "startup" }),
    [`UserPromptSubmit, with ${NOTES} notes`]: () => timeHook("UserPromptSubmit", { prompt: generateText(random, 60) }),
    PostToolUse: () =>
      timeHook("PostToolUse", {
        ...read,
        tool_response: { type: "text", file: { startLine: 1, numLines: 3, totalLines: 3 } },
      }),
    "PreToolUse, denying every other one": () => timeHook("PreToolUse", read),
    Stop: () => session.turn({ read: 1000 }) && timeHook("Stop"),
  };
  await withDaemon(env, async (call) => {
    await waitUntilReady(call);
    await call("PATCH", "/settings", { rereadGuard: true, suggestNotes: true, noteFolders: ["docs"] });
    await call("POST", "/tasks", { cwd, sessionId: session.id });
    report(`indexing ${NOTES} notes`, await timeAction(() => call("POST", "/notes/suggest", { cwd, text: "" })));
    for (const [name, run] of Object.entries(events))
      report(`hook ${name}, against a bare Node start`, ...(await measureMedians(41, run, timeBareNode)));
    report(
      "reckon statusline",
      ...(await measureMedians(11, () => timeNode([RECKON_COMMAND[1], "statusline"], payload))),
    );
  });
  report("hook with no daemon, against a bare Node start", ...(await measureMedians(41, events.Stop, timeBareNode)));
  rmSync(cwd, { recursive: true });
}
