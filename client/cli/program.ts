import { Command } from "commander";
import { DEFAULT_PORT } from "../../proto/constants.ts";
import { version } from "../../proto/version.ts";
import { addBacktestCommands } from "./commands/backtest/command.ts";
import { addCompletionCommands } from "./commands/completion/command.ts";
import { addDashboardCommands } from "./commands/dashboard/command.ts";
import { addMaintenanceCommands } from "./commands/maintenance/command.ts";
import { addMeterCommands } from "./commands/meter/command.ts";
import { addNotesCommands } from "./commands/notes/command.ts";
import { addReportCommands } from "./commands/reports/command.ts";
import { addSavingsCommands } from "./commands/savings/command.ts";
import { addServiceCommands } from "./commands/service/command.ts";
import { serveUntilSignal } from "./commands/service/serve.ts";
import { addSessionCommands } from "./commands/sessions/command.ts";
import { addSettingsCommands } from "./commands/settings/command.ts";
import { addSummaryCommands } from "./commands/summary/command.ts";
import { addTaskCommands } from "./commands/tasks/command.ts";
import { addTeamCommands } from "./commands/team/command.ts";
import { addTuningCommands } from "./commands/tuning/command.ts";
import { createPortOption } from "./options.ts";

export const program = new Command("reckon")
  .description("Measures what your coding agents cost, and lowers it. With no command, it prints a summary.")
  .version(version)
  .exitOverride()
  .showHelpAfterError("(add --help for usage)")
  .addHelpText(
    "after",
    `
Commands use the daemon if one is running, and otherwise do the same work themselves.
Exit status: 0, 1 for a failure, 2 for invalid usage.

Environment:
  RECKON_HOME        the store, settings, token and socket (~/.reckon)
  CLAUDE_CONFIG_DIR  Claude Code's directories, comma-separated (~/.claude, ~/.config/claude)
  CODEX_HOME         Codex's directory (~/.codex); the manual has the other agents'
  RECKON_OFFLINE=1   never download the price list`,
  );

program
  .command("serve")
  .description("run the daemon in the foreground")
  .addOption(createPortOption())
  .option("--log-file <path>", "log to this file, limited to 5 MB, instead of standard output")
  .action(({ port = DEFAULT_PORT, logFile }) => serveUntilSignal(port, logFile));
addSavingsCommands(program);
addDashboardCommands(program);
addMeterCommands(program);
addTaskCommands(program);
addSessionCommands(program);
addReportCommands(program);
addSettingsCommands(program);
addNotesCommands(program);
addBacktestCommands(program);
addTuningCommands(program);
addServiceCommands(program);
addMaintenanceCommands(program);
addSummaryCommands(program);
addTeamCommands(program);
addCompletionCommands(program);

const HELP_GROUPS = {
  "Start here:": ["usage", "session", "optimize", "savings", "open"],
  "Reports:": [
    "summary",
    "limits",
    "report",
    "compare",
    "mark",
    "label",
    "sessions",
    "meter",
    "export",
    "team",
    "demo",
  ],
  "Run tasks:": ["run", "route", "tasks", "task", "start", "finish", "handoff", "renew", "cancel", "wait", "ping"],
  "Check and tune:": ["changes", "rollback", "tune", "claims", "suggestions", "backtest", "bench", "notes"],
  "Set up:": ["service", "serve", "settings", "statusline", "completion", "doctor", "health", "backup"],
};
const helpOrder = Object.values(HELP_GROUPS).flat();
for (const [heading, names] of Object.entries(HELP_GROUPS))
  for (const command of program.commands) if (names.includes(command.name())) command.helpGroup(heading);
program
  .commandsGroup("Set up:")
  .helpCommand(true)
  .configureHelp({
    subcommandTerm: (command) => command.name(),
    // Commander lists groups in the order in which their first commands were added.
    groupItems: (_all, visible, getGroup) =>
      Map.groupBy(
        visible.toSorted((a, b) => getCommandSortIndex(a.name()) - getCommandSortIndex(b.name())),
        getGroup,
      ),
  });

function getCommandSortIndex(name: string): number {
  return helpOrder.includes(name) ? helpOrder.indexOf(name) : helpOrder.length;
}
