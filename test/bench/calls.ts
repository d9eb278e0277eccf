import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { REPORTS } from "../../proto/constants.ts";
import { endpointPaths, METRICS_PATH, OPENAPI_PATH } from "../../proto/endpoint-paths.ts";
import { ClaudeSession, PROJECT } from "../support/agents.ts";
import { simulateTurn } from "../support/history.ts";
import { getAgentEnvironment, writeFile } from "./corpus.ts";
import {
  createBenchEnvironment,
  measureMedians,
  RECKON_COMMAND,
  timeAction,
  timeProcess,
  WORK_DIRECTORY,
  waitUntilReady,
  withDaemon,
} from "./harness.ts";
import { writeNotes } from "./hooks.ts";

const TASKS = 200;

/** Every endpoint and every command, on a store that also holds a few weeks of tasks. */
export async function benchmarkCalls({ directory, report }) {
  const agentEnv = getAgentEnvironment(join(WORK_DIRECTORY, "calls"));
  const env = createBenchEnvironment(directory);
  env.CLAUDE_CONFIG_DIR += `,${agentEnv.CLAUDE_CONFIG_DIR}`;
  const notes = join(WORK_DIRECTORY, "calls/notes");
  writeNotes(notes);
  // An agent that exits at once leaves only reckon's own share of `reckon run`.
  const agent = join(WORK_DIRECTORY, "calls/bin/claude");
  writeFile(agent, "#!/bin/sh\n");
  chmodSync(agent, 0o755);
  env.PATH = `${dirname(agent)}:${env.PATH}`;
  const times = new Map();
  const ids = {};

  await withDaemon(env, async (call) => {
    await waitUntilReady(call);
    await call("PATCH", "/settings", { appendLimit: 22_000, noteFolders: [notes] });
    async function timeEndpoint(endpoint, id, body = {}) {
      const [method, pattern] = endpointPaths[endpoint];
      let answer = null;
      const ms = await timeAction(async () => {
        answer = await call(method, pattern.replace(":id", id), method === "GET" ? undefined : body);
      });
      times.set(endpoint, [...(times.get(endpoint) ?? []), ms]);
      return answer;
    }
    const sessions = new Map();
    for (let i = 0; i < TASKS; i++) {
      const { taskId, sessionId } = await timeEndpoint("route", "", {
        cwd: PROJECT,
        label: `T-${i % 20}`,
        brief: { files: [] },
      });
      await timeEndpoint("start", taskId);
      sessions.set(sessionId, sessions.get(sessionId) ?? new ClaudeSession(agentEnv, Date.now, { id: sessionId }));
      const session = sessions.get(sessionId).prompt().tool("Bash", { command: "cat a.ts b.ts" }, { read: 20_000 });
      simulateTurn(session, { requests: 3 + (i % 5), step: 600 });
      for (const endpoint of ["renew", "task", "requests"]) await timeEndpoint(endpoint, taskId);
      if (i % 10 === 0) {
        await timeEndpoint("wait", sessionId);
        await timeEndpoint("ping", sessionId, { tokens: { cacheRead: 30_000 } });
        for (const endpoint of ["session", "outlook", "endWait"]) await timeEndpoint(endpoint, sessionId);
        await timeEndpoint("handoff", taskId);
      }
      await (i % 20 === 5 ? timeEndpoint("cancel", taskId) : timeEndpoint("finish", taskId, { questions: 1 }));
      Object.assign(ids, { taskId, sessionId });
    }
    for (let round = 0; round < 3; round++) {
      for (const endpoint of [
        "health",
        "silent",
        "tasks",
        "sessions",
        "usage",
        "bench",
        "changes",
        "claims",
        "settings",
        "patchSettings",
        "calibration",
        "link",
        "fit",
        "compare",
        ...["summary", "limits", "labelRules", "optimize", "savings", "teamStatus"],
        ...REPORTS,
      ])
        await timeEndpoint(endpoint);
      await timeEndpoint("withdraw", "none");
      await timeEndpoint("reportLimits", "", { agent: "claude", readings: [{ windowMinutes: 300, usedPercent: 10 }] });
      await timeEndpoint("mark", "", { text: "change" });
      await timeEndpoint("unmark", "change");
      await timeEndpoint("label", "T-1");
      await timeEndpoint("sessionReport", ids.sessionId);
      await timeEndpoint("addLabelRule", "", { label: "L", session: ids.sessionId });
      await timeEndpoint("removeLabelRules", "L");
      await timeEndpoint("hook", "", { event: "Stop", sessionId: ids.sessionId, cwd: PROJECT });
      await timeEndpoint("finish", (await timeEndpoint("meter", "", { cwd: PROJECT })).id);
      await timeEndpoint("suggestNotes", "", { cwd: PROJECT, text: "w1k w2x w9a" });
      await timeEndpoint("scoreNotes");
    }
    await timeEndpoint("backtest");
    for (const { id } of (await timeEndpoint("apply")).changes)
      await call("POST", endpointPaths.rollback[1].replace(":id", id), {});
    const { suggestions } = await timeEndpoint("suggestions");
    for (const [index, endpoint] of ["accept", "dismiss"].entries())
      await timeEndpoint(endpoint, suggestions[index].id);
    const { change } = await timeEndpoint("tune");
    if (change) await timeEndpoint("rollback", change.id);
    for (const [endpoint, [method, pattern]] of Object.entries(endpointPaths)) {
      const sorted = times.get(endpoint)?.sort((a, b) => a - b);
      report(`${method} ${pattern}`, sorted ? sorted[sorted.length >> 1] : "not called");
    }
    for (const path of [METRICS_PATH, OPENAPI_PATH])
      report(`GET ${path}`, (await measureMedians(5, () => timeAction(() => call("GET", path))))[0]);
    await timeCommands("with a daemon");
    report("reckon open, with a daemon", await timeProcess([...RECKON_COMMAND, "open", "--no-browser"], env));
  });
  await timeCommands("with none");
  report("reckon demo", await timeProcess([...RECKON_COMMAND, "demo", "--exit"], env));
  rmSync(join(WORK_DIRECTORY, "calls"), { recursive: true });

  async function timeCommands(daemonState) {
    const { taskId, sessionId } = ids;
    const lines = [
      ...[
        "--help",
        "health",
        "settings",
        "usage",
        "sessions",
        "tasks",
        "bench",
        "changes",
        "claims",
        "suggestions",
        "tune --dry-run",
        "backtest",
        "report",
        "compare",
        ...["summary", "limits", "optimize", "savings", "completion bash", "team status"],
        "meter stats T-1",
        "notes suggest w1k w2x",
        "notes score",
        "doctor",
        "export requests",
        "backup",
        "mark change",
        "run task",
        "service install --dry-run",
      ],
      ...[
        `notes map ${notes}/note-1.md`,
        `notes section ${notes}/note-1.md note`,
        `task ${taskId}`,
        `session ${sessionId}`,
        `label L --session ${sessionId}`,
        `finish ${taskId}`,
        `wait ${sessionId}`,
        `ping ${sessionId} --tokens {"cacheRead":30000}`,
        `wait ${sessionId} --end`,
        `route --cwd ${PROJECT} --discover --dry-run`,
      ],
    ];
    for (const line of lines) {
      const [ms] = await measureMedians(line === "backtest" ? 1 : 3, () =>
        timeProcess([...RECKON_COMMAND, ...line.split(" ")], env),
      );
      report(`reckon ${/^(notes )?\S+/.exec(line)[0]}, ${daemonState}`, ms);
    }
    const route = [RECKON_COMMAND[1], "route", "--cwd", PROJECT, "--relation", "isolated", "--json"];
    const open = JSON.parse(execFileSync(RECKON_COMMAND[0], route, { env }));
    simulateTurn(new ClaudeSession(agentEnv, Date.now, { id: open.sessionId }).prompt(), { requests: 3, step: 600 });
    for (const verb of ["start", "renew", "handoff", "cancel"])
      report(`reckon ${verb}, ${daemonState}`, await timeProcess([...RECKON_COMMAND, verb, open.taskId], env));
  }
}
