import type { Command } from "commander";
import { ReckonError } from "../../../../proto/error.ts";
import type { Api } from "../../../sdk/api.ts";
import {
  addCommandWithJsonOption,
  addTimeWindowOptions,
  createProjectOption,
  resolveTimeOptions,
} from "../../options.ts";
import { formatBlocks } from "../../output/blocks.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { buildLabelRuleBlocks, buildLimitAndBudgetBlocks, buildSummaryBlocks } from "./render.ts";

export function addSummaryCommands(program: Command): void {
  addCommandWithJsonOption(
    program,
    "summary",
    "show recent spend, limits and a recommended command (the default command)",
  ).action(async ({ json }) => {
    const { since: today, until: week } = await resolveTimeOptions({ since: "today", until: "this week" });
    await runApiCommandAndPrint({
      json,
      history: "complete",
      since: 0,
      call: (api) => api.summary({ today, week }),
      render: (answer) => formatBlocks(buildSummaryBlocks(answer, Date.now())),
    });
  });

  addCommandWithJsonOption(program, "limits", "show how much of each subscription window and budget is used")
    .addHelpText("after", "\nTo set a budget:\n  reckon settings dailyBudgetUsd=20 monthlyBudgetUsd=300")
    .action(({ json }) =>
      runApiCommandAndPrint({
        json,
        history: "complete",
        since: 0,
        call: (api) => api.limits(),
        render: (answer) => formatBlocks(buildLimitAndBudgetBlocks(answer, Date.now())),
      }),
    );

  addTimeWindowOptions(
    addCommandWithJsonOption(
      program,
      "label [name]",
      "label past work by session, branch or time; with no name, list the rules",
    ),
  )
    .option("--session <id>", "this session, by id or id prefix")
    .option("--branch <name>", "this git branch")
    .addOption(createProjectOption())
    .option("--remove", "remove the rules that assign this label")
    .addHelpText("after", "\nExample:\n  reckon label AUTH-1 --branch fix-login\n  reckon usage --by label")
    .action(async (label: string | undefined, { json, remove, ...options }) => {
      if (label === undefined && (remove || Object.keys(options).length > 0))
        throw new ReckonError("invalid", "name: give the label");
      if (remove && Object.keys(options).length > 0)
        throw new ReckonError("invalid", "--remove: takes no filter, and removes every rule that gives the label");
      const filter = await resolveTimeOptions(options);
      const call = (api: Api) =>
        label === undefined
          ? api.labelRules()
          : remove
            ? api.removeLabelRules(label)
            : api.addLabelRule({ ...filter, label });
      await runApiCommandAndPrint({
        json,
        history: "complete",
        call,
        render: (answer) => formatBlocks(buildLabelRuleBlocks(answer)),
      });
    });
}
