import { resolve } from "node:path";
import type { Command } from "commander";
import { ReckonError } from "../../../../proto/error.ts";
import { addCommandWithJsonOption, createAgentOption, createLimitOption, resolveTimeOptions } from "../../options.ts";
import { formatBlocks } from "../../output/blocks.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { renderSessionTable, renderSessionWaitStatus } from "./render.ts";
import { buildSessionReportBlocks } from "./render-report.ts";

export function addSessionCommands(program: Command): void {
  addCommandWithJsonOption(
    program,
    "sessions",
    "list sessions with their context and cache, the most recently active first",
  )
    .option("--cwd <dir>", "only this project", (cwd) => resolve(cwd))
    .addOption(createAgentOption("only this agent"))
    .addOption(createLimitOption())
    .action(({ json, ...filter }) =>
      runApiCommandAndPrint({
        json,
        history: "complete",
        call: (api) => api.sessions(filter),
        render: renderSessionTable,
      }),
    );

  addCommandWithJsonOption(program, "session <id>", "show what one session cost, and why; accepts an id prefix")
    .option("--markdown", "print Markdown")
    .action((id, { json, markdown }) =>
      runApiCommandAndPrint({
        json,
        history: "complete",
        call: (api) => api.sessionReport(id),
        render: (report) => formatBlocks(buildSessionReportBlocks(report), markdown ? "markdown" : "text"),
      }),
    );

  addCommandWithJsonOption(
    program,
    "statusline",
    "print a line for Claude Code's status bar, from its JSON on standard input",
  )
    .option("--session <id>", "use this session instead of standard input")
    .action(async (options) => (await import("./statusline.ts")).reportLimitsAndPrintStatusLine(options));

  addCommandWithJsonOption(program, "wait <session>", "mark a session as waiting, and see when a ping is due")
    .option("--task <id>", "the task that the pings are attributed to (default: the session's own, or its next)")
    .option("--end", "stop waiting")
    .action((id, { json, task, end }) =>
      runApiCommandAndPrint({
        json,
        call: (api) => (end ? api.endWait(id) : api.wait(id, { taskId: task })),
        render: renderSessionWaitStatus,
      }),
    );

  addCommandWithJsonOption(program, "ping <session>", "report a keep-warm ping that you sent; reckon sends none itself")
    .option(
      "--tokens <json>",
      'its usage, if it left no transcript: {"cacheRead": 90000, "output": 4}',
      parseTokensOption,
    )
    .option("--task <id>", "the task that the ping is attributed to")
    .option("--at <time>", "when it was sent (default: now)")
    .action(async (id, { json, task, ...rest }) => {
      const report = { ...(await resolveTimeOptions(rest)), taskId: task };
      await runApiCommandAndPrint({ json, call: (api) => api.ping(id, report), render: renderSessionWaitStatus });
    });
}

function parseTokensOption(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new ReckonError("invalid", "--tokens: expected JSON");
  }
}
