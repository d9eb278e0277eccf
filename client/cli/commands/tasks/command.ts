import { type Command, InvalidArgumentError } from "commander";
import { ReckonError } from "../../../../proto/error.ts";
import type { RouteRequest } from "../../../../proto/route.ts";
import {
  addCommandWithJsonOption,
  addTimeWindowOptions,
  collectRepeatedOption,
  createAgentOption,
  createChoiceOption,
  createCwdOption,
  createIntegerParser,
  createLimitOption,
  parsePositiveNumber,
  resolveTimeOptions,
} from "../../options.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { renderRouteAnswer, renderTaskDetails, renderTaskTable } from "./render.ts";

export function addTaskCommands(program: Command): void {
  addRouteOptions(
    addCommandWithJsonOption(
      program,
      "route",
      "choose an existing or a fresh session for a task; opens the task and leases the session",
    ),
  )
    .option("--dry-run", "print the route without opening a task or leasing a session")
    .option("--at <time>", "with --dry-run: evaluate cache expiry as of this time, such as +10m")
    .addHelpText(
      "after",
      "\nExamples:\n  reckon route --discover --dry-run\n  reckon route --lane small-fix --label PROJ-12 --brief src/a.ts",
    )
    .action(async ({ json, ...options }) => {
      const request = buildRouteRequest(await resolveTimeOptions(options));
      await runApiCommandAndPrint({
        json,
        history: "available",
        call: (api) => api.route(request),
        render: renderRouteAnswer,
      });
    });

  addRouteOptions(
    addCommandWithJsonOption(
      program,
      "run <prompt> [agent-flags...]",
      "route a task, run it with the agent, and show what it cost",
    ),
  )
    .usage("[options] <prompt> [-- agent flags]")
    .addHelpText(
      "after",
      '\nExample:\n  reckon run "Fix the failing test" --lane small-fix -- --permission-mode acceptEdits',
    )
    .action(async (prompt: string, flags: string[], { json = false, ...options }) => {
      if (flags[0]?.startsWith("-") === false)
        throw new ReckonError("invalid", "prompt: must be one argument; put it in quotes");
      await (await import("./run.ts")).executeRunCommand(buildRouteRequest(options), prompt, flags, json);
    });

  addCommandWithJsonOption(program, "start <id>", "set the session in which a task runs")
    .option("--session <id>", "the session, if not the one in the route's answer")
    .addOption(createChoiceOption("--route <route>", "the route taken, if not the one advised", ["append", "handoff"]))
    .action((id, { json, session, route }) =>
      runApiCommandAndPrint({
        json,
        call: (api) => api.start(id, { sessionId: session, route }),
        render: renderTaskDetails,
      }),
    );

  addCommandWithJsonOption(program, "finish <id>", "finish a task and show what it cost")
    .addOption(createChoiceOption("--outcome <outcome>", "(default: done)", ["done", "failed", "abandoned"]))
    .option("--reason <text>", "why it failed; the outcome is then failed by default")
    .option(
      "--questions <n>",
      "questions that the agent asked in text, not with a tool",
      createIntegerParser(0, 10_000),
    )
    .action((id, { json, ...request }) =>
      runApiCommandAndPrint({ json, call: (api) => api.finish(id, request), render: renderTaskDetails }),
    );

  addCommandWithJsonOption(program, "handoff <id>", "move a running task to a fresh session")
    .option("--session <id>", "the new session (default: a new UUID for Claude Code)")
    .action((id, { json, session }) =>
      runApiCommandAndPrint({
        json,
        call: (api) => api.handoff(id, { sessionId: session }),
        render: renderTaskDetails,
      }),
    );

  addCommandWithJsonOption(program, "renew <id>", "renew the lease of an inactive task").action((id, { json }) =>
    runApiCommandAndPrint({ json, call: (api) => api.renew(id), render: renderTaskDetails }),
  );

  addCommandWithJsonOption(
    program,
    "cancel <id>",
    "abandon a task, release its session, and stop the agent of a live run",
  ).action((id, { json }) => runApiCommandAndPrint({ json, call: (api) => api.cancel(id), render: renderTaskDetails }));

  addCommandWithJsonOption(program, "task <id>", "show one task's estimated and measured cost").action((id, { json }) =>
    runApiCommandAndPrint({ json, call: (api) => api.task(id), render: renderTaskDetails }),
  );

  addTimeWindowOptions(addCommandWithJsonOption(program, "tasks", "list tasks, newest first"))
    .option("--lane <name>", "only this lane")
    .option("--label <name>", "only this label")
    .addOption(
      createChoiceOption("--state <state>", "only this state", [
        "routed",
        "running",
        "measured",
        "unmeasured",
        "expired",
      ]),
    )
    .addOption(createChoiceOption("--outcome <outcome>", "only this outcome", ["done", "failed", "abandoned"]))
    .option("--meta <key=value>", "only tasks with this key and value")
    .addOption(createLimitOption())
    .option("--cursor <next>", "continue from an earlier page")
    .action(async ({ json, ...options }) => {
      const filter = await resolveTimeOptions(options);
      await runApiCommandAndPrint({
        json,
        history: "complete",
        call: (api) => api.tasks(filter),
        render: renderTaskTable,
      });
    });
}

function addRouteOptions(command: Command): Command {
  return command
    .addOption(createCwdOption())
    .addOption(createAgentOption("(default: claude)"))
    .option("--lane <name>", "the kind of work, such as small-fix; estimates are calibrated per lane")
    .option("--label <name>", "a ticket that several tasks share")
    .option("--model <id>", "the model to run; only a session that was started with it is appended to")
    .option("--profile <name>", "your name for the system prompt, tools and permissions; it must match too")
    .option("--meta <key=value>", "your own key, to filter tasks by; repeatable", collectKeyValueOption)
    .option("--fresh", "never append, but still ask a related session for a note")
    .option("--idempotency-key <key>", "repeating a call with its key resumes its task")
    .option(
      "--session <id>",
      "a candidate; repeatable (default: those that routes created here)",
      collectRepeatedOption,
    )
    .option("--discover", "also consider sessions that you started yourself")
    .addOption(
      createChoiceOption("--relation <kind>", "the task's relation to the sessions' earlier work", [
        "related",
        "unrelated",
        "isolated",
      ]),
    )
    .option("--brief <file>", "a file that the task's brief names; repeatable", collectRepeatedOption)
    .option("--expected-requests <n>", "how many requests you expect it to take", createIntegerParser(1, 100_000))
    .option("--budget-cost <tokens>", "a budget in input-token equivalents", parsePositiveNumber)
    .option("--budget-usd <dollars>", "a budget in dollars at list price", parsePositiveNumber)
    .option("--label-budget-usd <dollars>", "a budget for all the tasks of the label together", parsePositiveNumber);
}

type RouteOptions = Omit<RouteRequest, "cwd" | "brief"> & {
  cwd?: string;
  session?: string[];
  brief?: string[];
  budgetCost?: number;
  budgetUsd?: number;
  labelBudgetUsd?: number;
};

const buildRouteRequest = ({
  cwd = process.cwd(),
  session,
  brief,
  budgetCost,
  budgetUsd,
  labelBudgetUsd,
  ...rest
}: RouteOptions): RouteRequest => ({
  ...rest,
  cwd,
  ...(labelBudgetUsd && { labelBudget: { usd: labelBudgetUsd } }),
  ...(session && { sessions: session }),
  ...(brief && { brief: { files: brief } }),
  ...((budgetCost || budgetUsd) && { budget: { cost: budgetCost, usd: budgetUsd } }),
});

function collectKeyValueOption(text: string, before: Record<string, string> = {}): Record<string, string> {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError("Expected key=value.");
  return { ...before, [key]: value };
}
