import { existsSync, readFileSync, realpathSync } from "node:fs";
import type { Command } from "commander";
import { ReckonError } from "../../../../proto/error.ts";
import type { Agent } from "../../../../proto/fields.ts";
import { sanitizeText } from "../../../../proto/format.ts";
import { isInsideDirectory } from "../../../../proto/home.ts";
import type { Task } from "../../../../proto/task.ts";
import type { Api } from "../../../sdk/api.ts";
import { addCommandWithJsonOption, createAgentOption, createCwdOption } from "../../options.ts";
import { formatBlocks } from "../../output/blocks.ts";
import { getErrorMessage, joinParagraphs } from "../../output/text.ts";
import type { CommandSpec } from "../../run-command.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { REPORT_RENDERERS } from "../reports/render.ts";
import {
  formatMeterNames,
  renderLabelTotals,
  renderMeterCost,
  renderMeterHelp,
  renderMeterStartedMessage,
} from "./render.ts";

interface MeterOptions {
  json?: boolean;
  cwd: string;
  session?: string;
  agent?: Agent;
  lane?: string;
  task?: string;
  label?: string;
}

export function addMeterCommands(program: Command): void {
  addCommandWithJsonOption(
    program,
    "meter [mode] [label...]",
    "measure what a ticket costs: start, show, end, clear, resume, stats, breakdown",
  )
    .addOption(createCwdOption())
    .option(
      "--session <id>",
      "the session (default: the one that runs this command, or the next to work in the project)",
    )
    .addOption(createAgentOption("wait only for a session of this agent"))
    .option("--lane <name>", "the kind of work")
    .option("--task <id>", "the meter, if several are running")
    .option("--stdin", "read the mode and label from standard input, avoiding shell expansion")
    .addHelpText("after", () => `\n${renderMeterHelp([])}`)
    .action(async (modeArgument: string | undefined, words: string[], { stdin }, command: Command) => {
      const currentSession = process.env.CLAUDE_CODE_SESSION_ID || process.env.CODEX_THREAD_ID || undefined;
      const runSubcommand = ([mode = "", ...rest]: (string | undefined)[]) =>
        runMeterSubcommand(mode, {
          cwd: process.cwd(),
          session: currentSession,
          ...command.opts<Partial<MeterOptions>>(),
          label: rest.join(" ").replace(/^(["'])(.*)\1$/, "$2") || undefined,
        });
      if (!stdin) return runSubcommand([modeArgument, ...words]);
      // A slash command reports a non-zero exit as a broken script, so print the cause and exit with 0.
      try {
        const { operands, unknown } = command.parseOptions(readFileSync(0, "utf8").trim().split(/\s+/));
        if (unknown.length > 0) throw new ReckonError("invalid", `unknown option ${unknown[0]}`);
        await runSubcommand(operands);
      } catch (error) {
        console.log(sanitizeText(`reckon: ${getErrorMessage(error)}`));
      }
    });
}

function runMeterSubcommand(mode: string, options: MeterOptions): Promise<void> {
  const { json, label } = options;
  const callApiAndPrint = <T>(call: CommandSpec<T>["call"], render: CommandSpec<T>["render"]) =>
    runApiCommandAndPrint({ json, history: "available", call, render });
  const requireLabel = () => {
    if (label === undefined)
      throw new ReckonError("invalid", `label: is required, as in "reckon meter ${mode} PROJ-12"`);
    return label;
  };
  switch (mode) {
    case "":
    case "list":
      return callApiAndPrint(
        async (api) => ({ tasks: await listSelectedMeters(api, options) }),
        ({ tasks }) => renderMeterHelp(tasks),
      );
    case "start":
      return callApiAndPrint((api) => validateAndStartMeter(api, options), renderMeterStartedMessage);
    case "show":
      return callApiAndPrint(
        async (api) => api.task((await requireSelectedMeter(api, options, true)).id),
        renderMeterCost,
      );
    case "end":
    case "stop":
      return callApiAndPrint(async (api) => api.finish((await requireSelectedMeter(api, options)).id), renderMeterCost);
    case "clear":
      return callApiAndPrint(
        async (api) => {
          const archived = await api.finish((await requireSelectedMeter(api, options)).id);
          const { cwd, sessionId, sessions, lane } = archived;
          const restartOptions = {
            cwd,
            lane,
            session: sessions.find((id) => id === options.session) ?? sessionId ?? undefined,
            label: archived.label ?? undefined,
          };
          return { archived, started: await validateAndStartMeter(api, restartOptions) };
        },
        ({ archived, started }) =>
          joinParagraphs(renderMeterCost(archived), `Archived. ${renderMeterStartedMessage(started)}`),
      );
    case "resume":
      return callApiAndPrint(async (api) => {
        const { tasks } = await api.label(requireLabel());
        return validateAndStartMeter(api, { lane: tasks[0]?.lane, ...options });
      }, renderMeterStartedMessage);
    case "stats":
      return callApiAndPrint((api) => api.label(requireLabel()), renderLabelTotals);
    case "breakdown":
      return callApiAndPrint(
        async (api) =>
          api.report(
            "breakdown",
            label === undefined ? { task: (await requireSelectedMeter(api, options, true)).id } : { label },
          ),
        (report) =>
          report.total.requests === 0
            ? `Nothing measured: no request belongs to this ${label === undefined ? "meter" : "label"}.`
            : formatBlocks(REPORT_RENDERERS.breakdown(report)),
      );
    default:
      throw new ReckonError("invalid", "mode: expected start, show, end, clear, resume, stats or breakdown");
  }
}

/** Refuses a meter whose directory or session does not exist, since it could never count anything. */
async function validateAndStartMeter(api: Api, { cwd, session, agent, lane, label }: MeterOptions): Promise<Task> {
  if (session === undefined && !existsSync(cwd)) throw new ReckonError("invalid", "--cwd: there is no such directory");
  // A full UUID may name a session that does not exist yet.
  if (session !== undefined && !/^[\da-f-]{36}$/.test(session)) await api.session(session);
  return api.meter({ cwd, sessionId: session, agent, lane, label });
}

/** The meters that the options select: by id, by label, by session, or else by project. */
async function listSelectedMeters(
  api: Api,
  { cwd, session, task, label }: MeterOptions,
  includesFinished = false,
): Promise<Task[]> {
  if (task !== undefined) return [await api.task(task)];
  const { tasks } = await api.tasks({
    kind: "meter",
    state: includesFinished ? undefined : "running",
    label,
    limit: 200,
  });
  const currentSession = tasks.filter(({ sessions }) => session !== undefined && sessions.includes(session));
  if (currentSession.length > 0 || label !== undefined) return currentSession.length > 0 ? currentSession : tasks;
  const realCwd = existsSync(cwd) ? realpathSync(cwd) : cwd;
  // Inside an agent, exclude other sessions' meters, but not one that has no session yet.
  return tasks.filter(
    (task) => isInsideDirectory(task.cwd, realCwd) && (session === undefined || task.sessionId === null),
  );
}

async function requireSelectedMeter(api: Api, options: MeterOptions, orLatest = false): Promise<Task> {
  const meters = await listSelectedMeters(api, options);
  if (meters.length > 1)
    throw new ReckonError(
      "invalid",
      `several meters are running; select one by label or with --task: ${formatMeterNames(meters)}`,
    );
  const [found] = meters.length === 0 && orLatest ? await listSelectedMeters(api, options, true) : meters;
  if (!found) throw new ReckonError("conflict", 'no meter is running here; "reckon meter start" starts one');
  return found;
}
