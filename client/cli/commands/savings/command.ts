import type { Command } from "commander";
import { getAgentAdapter } from "../../../../daemon/index.ts";
import { AGENTS } from "../../../../proto/constants.ts";
import { formatCommandLineOptions } from "../../../../proto/format.ts";
import {
  addCommandWithJsonOption,
  addTimeWindowOptions,
  createAgentOption,
  createProjectOption,
  resolveTimeOptions,
} from "../../options.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { renderOptimization, renderSavings } from "./render.ts";

export function addSavingsCommands(program: Command): void {
  addTimeWindowOptions(
    addCommandWithJsonOption(program, "optimize", "find the agent settings that would lower your bill"),
  )
    .addOption(createAgentOption("only this agent"))
    .addOption(createProjectOption())
    .option("--apply", "write them to the agents' settings files, and start measuring")
    .action(async ({ json, apply, ...options }) => {
      const query = { ...(await resolveTimeOptions(options)), variables: serializeCostEnvVariables() };
      await runApiCommandAndPrint({
        json,
        history: "complete",
        since: 0,
        call: (api) => (apply ? api.apply(query) : api.optimize(query)),
        render: (answer) => renderOptimization(answer, formatApplyCommand({ ...options, project: undefined })),
      });
    });

  addCommandWithJsonOption(program, "savings", "show measured savings and their trials").action(({ json }) =>
    runApiCommandAndPrint({ json, history: "complete", call: (api) => api.savings(), render: renderSavings }),
  );
}

/** The agent will start from this shell, not from the daemon's environment. */
const serializeCostEnvVariables = () =>
  AGENTS.flatMap((agent) => getAgentAdapter(agent).costControls?.variables ?? [])
    .filter((name) => process.env[name])
    .map((name) => `${name}=${process.env[name]}`)
    .join();

const formatApplyCommand = (options: Record<string, string>) =>
  `reckon optimize${formatCommandLineOptions(options)} --apply`;
