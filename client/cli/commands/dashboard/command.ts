import type { Command } from "commander";
import { addCommandWithJsonOption, createPortOption } from "../../options.ts";

export function addDashboardCommands(program: Command): void {
  addCommandWithJsonOption(program, "open", "open the dashboard; with no daemon, serve it until Ctrl-C")
    .option("--no-browser", "only print the link")
    .addOption(createPortOption("7465, or a free one; a running daemon keeps its own"))
    .action(async (options) => (await import("./actions.ts")).openOrServeDashboard(options));

  addCommandWithJsonOption(program, "demo", "run a demo on synthetic data, in a temporary directory")
    .option("--no-browser", "only print the link")
    .addOption(createPortOption("a free one"))
    .option("--exit", "print the results and exit")
    .action(async (options) => (await import("./actions.ts")).runDemo(options));
}
