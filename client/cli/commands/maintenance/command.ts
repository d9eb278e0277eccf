import type { Command } from "commander";
import { sanitizeText } from "../../../../proto/format.ts";
import {
  addCommandWithJsonOption,
  addTimeWindowOptions,
  createChoiceOption,
  createSourceOption,
  resolveTimeOptions,
} from "../../options.ts";
import { formatJson } from "../../output/text.ts";

export function addMaintenanceCommands(program: Command): void {
  addCommandWithJsonOption(
    program,
    "doctor",
    "check the installation and suggest fixes; exits with 1 on a problem",
  ).action(async ({ json }) => {
    const { runDoctorChecks, renderDoctorChecks } = await import("./doctor.ts");
    const checks = await runDoctorChecks(process.env);
    console.log(json ? formatJson({ checks }) : renderDoctorChecks(checks));
    if (checks.some(({ status }) => status === "problem")) process.exitCode = 1;
  });

  addTimeWindowOptions(
    program.command("export").description("write every task or request to standard output, one per line"),
  )
    .addArgument(program.createArgument("<what>").choices(["tasks", "requests"]))
    .addOption(createChoiceOption("--format <format>", "the format", ["ndjson", "csv"]).default("ndjson"))
    .addOption(program.createOption("--json", "the same as --format ndjson").conflicts("format"))
    .addOption(createSourceOption())
    .option("--host <name>", "the host column (default: this machine's name)")
    .addHelpText("after", "\nExample:\n  reckon export requests --since 7d --format csv > requests.csv")
    .action(async (kind, options) => {
      const [{ exportRowsToStdout }, resolvedOptions] = await Promise.all([
        import("./export.ts"),
        resolveTimeOptions(options),
      ]);
      await exportRowsToStdout(kind, resolvedOptions);
    });

  addCommandWithJsonOption(
    program,
    "backup [directory]",
    "copy the store and settings to a new directory, even while the daemon runs",
  )
    .addHelpText("after", "\nBy default the directory is made under backups/ in RECKON_HOME.")
    .action(async (directory, { json }) => {
      const { importTranscriptsAndBackUp } = await import("./backup.ts");
      const backupDirectory = await importTranscriptsAndBackUp(directory);
      console.log(json ? formatJson({ folder: backupDirectory }) : sanitizeText(`Backed up to ${backupDirectory}`));
    });
}
