import type { Command } from "commander";
import { sanitizeText } from "../../../../proto/format.ts";
import { getHomePaths } from "../../../../proto/home.ts";
import { addCommandWithJsonOption, createChoiceOption, createIntegerParser, createPortOption } from "../../options.ts";
import { formatJson, formatNameValueLines } from "../../output/text.ts";

const importService = () => import("../../../service/service.ts");

export function addServiceCommands(program: Command): void {
  const { env } = process;
  const service = program.command("service").description("run the daemon at every login, under systemd or launchd");

  addCommandWithJsonOption(
    service,
    "install",
    "install and start the service, with this shell's RECKON_HOME, CLAUDE_CONFIG_DIR and CODEX_HOME",
  )
    .addOption(createPortOption())
    .option("--dry-run", "print the unit, and change nothing")
    .addOption(
      createChoiceOption("--manager <name>", "the service manager (default: this system's)", ["systemd", "launchd"]),
    )
    .action(async ({ json, port, dryRun, manager: name }) => {
      const { renderServiceDefinition, installAndStartService, createServiceManager } = await importService();
      const manager = createServiceManager(env, name);
      const unit = renderServiceDefinition(manager, env, port);
      if (dryRun) return console.log(json ? formatJson({ file: manager.file, unit }) : unit.trimEnd());
      await installAndStartService(manager, env, port);
      console.log(
        json
          ? formatJson({ file: manager.file, unit })
          : sanitizeText(`Installed ${manager.file}. The daemon is running.`),
      );
    });

  addCommandWithJsonOption(service, "uninstall", "stop and remove the service, keeping the data").action(
    async ({ json }) => {
      const { createServiceManager, getServiceStatus } = await importService();
      const manager = createServiceManager(env);
      if (!(await getServiceStatus(manager, env)).installed)
        return console.log(json ? formatJson({ removed: null }) : "The service is not installed.");
      await manager.remove();
      console.log(
        json
          ? formatJson({ removed: manager.file })
          : sanitizeText(`Removed ${manager.file}. Your data stays in ${getHomePaths(env).directory}.`),
      );
    },
  );

  addCommandWithJsonOption(
    service,
    "status",
    "show whether the service is installed and running; exits with 1 if not",
  ).action(async ({ json }) => {
    const { createServiceManager, getServiceStatus } = await importService();
    const status = await getServiceStatus(createServiceManager(env), env);
    const hasMissingExecutable = status.missingExecutables.length > 0;
    const text = formatNameValueLines([
      ["service", status.running ? "running" : status.installed ? "installed, but not running" : "not installed"],
      ["file", status.installed && status.file],
      ["socket", `${getHomePaths(env).socket} ${status.answering ? "answers" : "does not answer"}`],
      ...status.missingExecutables.map((path): [string, string] => ["missing", path]),
      [
        "repair",
        hasMissingExecutable
          ? 'run "reckon service install"'
          : status.installed &&
            !status.running &&
            '"reckon service logs" shows the cause; then run "reckon service install"',
      ],
    ]);
    console.log(json ? formatJson(status) : text);
    if (!status.running || !status.answering || hasMissingExecutable) process.exitCode = 1;
  });

  service
    .command("logs")
    .description("show the service's log")
    .option("-n, --lines <n>", "lines to show", createIntegerParser(1, 1_000_000), 50)
    .option("-f, --follow", "print new lines as they are written")
    .action(async ({ lines, follow = false }) => {
      const [{ createServiceManager }, { spawnSync }] = await Promise.all([
        importService(),
        import("node:child_process"),
      ]);
      const [reader, ...args] = createServiceManager(env).logCommand(lines, follow);
      const { status, error } = spawnSync(reader, args, { stdio: "inherit" });
      if (error) throw new Error(`${reader} could not be run (${error.message})`);
      process.exitCode = status ? 1 : 0;
    });
}
