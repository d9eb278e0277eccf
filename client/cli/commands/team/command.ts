import type { Command } from "commander";
import { addCommandWithJsonOption, addFilterOptions } from "../../options.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { listUsageCsvRows } from "../reports/csv-rows.ts";
import type { UsageOptions } from "../reports/formats.ts";
import { addGroupAndFormatOptions, getGroupingTimeZone, getRowLimit, runQueryAndPrint } from "../reports/formats.ts";
import { buildTeamUsageBlocks, renderTeamSavings, renderTeamStatus, renderTeamSyncResult } from "./render.ts";

export function addTeamCommands(program: Command): void {
  const team = program.command("team").description("aggregate the usage of a team's machines in PostgreSQL");

  addCommandWithJsonOption(team, "status", "show when this machine last synced, and why a sync failed").action(
    ({ json }) =>
      runApiCommandAndPrint({ json, isLocal: true, call: (api) => api.teamStatus(), render: renderTeamStatus }),
  );

  addCommandWithJsonOption(team, "sync", "push new and revised requests, tasks and trials")
    .option("--dry-run", "send nothing, and print the rows that would be sent")
    .action(({ json, dryRun }) =>
      runApiCommandAndPrint({
        json,
        isLocal: true,
        history: "complete",
        call: (api) => api.teamSync({ dryRun }),
        render: renderTeamSyncResult,
      }),
    );

  addGroupAndFormatOptions(
    addFilterOptions(addCommandWithJsonOption(team, "usage", "show what all machines spent"), { hasSource: false }),
    ["machine", "user"],
  )
    .option("--machine <name>", "only this machine")
    .option("--user <name>", "only this user")
    .action(({ limit, ...options }: UsageOptions) =>
      runQueryAndPrint(options, {
        scope: { isLocal: true },
        call: (api, filter) => api.teamUsage({ ...filter, timeZone: getGroupingTimeZone(options.by) }),
        render: (answer, format) => buildTeamUsageBlocks(answer, { by: options.by, limit: getRowLimit(limit, format) }),
        listRows: (answer) => listUsageCsvRows(answer, options.by),
      }),
    );

  addCommandWithJsonOption(team, "savings", "combine the team's trials of the same change").action(({ json }) =>
    runApiCommandAndPrint({ json, isLocal: true, call: (api) => api.teamSavings(), render: renderTeamSavings }),
  );
}
