import type { Command } from "commander";
import { ReckonError } from "../../../../proto/error.ts";
import { addCommandWithJsonOption } from "../../options.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { describeInactiveHooks, START_DAEMON_HINT } from "./inactive-hooks.ts";
import { renderHealth, renderSettings } from "./render.ts";

export function addSettingsCommands(program: Command): void {
  addCommandWithJsonOption(program, "settings [name=value...]", "show the settings, or change some")
    .addHelpText(
      "after",
      `
A value is JSON, or plain text; null restores the default. You can also edit settings.json in RECKON_HOME.

Examples:
  reckon settings appendLimit=150000 leaseMinutes=60
  reckon settings 'noteFolders=["docs"]'
  reckon settings 'prices={"my-model":{"input":3,"output":15}}'`,
    )
    .action((changes: string[], { json }) => {
      const patch = Object.fromEntries(changes.map(parseSettingAssignment));
      return runApiCommandAndPrint({
        json,
        call: (api) => (changes.length > 0 ? api.patchSettings(patch) : api.settings()),
        render: renderSettings,
        async findWarning(settings) {
          const problem = await describeInactiveHooks(settings, process.env);
          return problem && `${problem}. ${START_DAEMON_HINT}`;
        },
      });
    });

  addCommandWithJsonOption(
    program,
    "health",
    "show whether the daemon runs, and any lines or files that could not be read",
  ).action(({ json }) =>
    runApiCommandAndPrint({
      json,
      history: "available",
      prefersDaemon: true,
      call: (api) => api.health(),
      render: renderHealth,
    }),
  );
}

function parseSettingAssignment(change: string): [string, unknown] {
  const [, name, text = ""] = /^([^=]+)=(.*)$/s.exec(change) ?? [];
  if (!name) throw new ReckonError("invalid", `${change}: expected name=value, such as appendLimit=150000`);
  try {
    return [name, JSON.parse(text)];
  } catch {
    return [name, text];
  }
}
