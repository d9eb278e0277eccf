import type { Command } from "commander";
import { REPORTS, type ReportName, TOOL_CALL_REPORTS } from "../../../../proto/constants.ts";
import {
  addCommandWithJsonOption,
  addFilterOptions,
  createAgentOption,
  createIntegerParser,
  parseExistingDirectory,
  resolveTimeOptions,
} from "../../options.ts";
import { formatBlocks } from "../../output/blocks.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { listUsageCsvRows, REPORT_ROWS } from "./csv-rows.ts";
import type { Options, UsageOptions } from "./formats.ts";
import {
  addFormatOptions,
  addGroupAndFormatOptions,
  getGroupingTimeZone,
  getRowLimit,
  runQueryAndPrint,
} from "./formats.ts";
import { REPORT_RENDERERS } from "./render.ts";
import { buildComparisonBlocks } from "./render-comparison.ts";
import { formatRegimeChange } from "./render-regimes.ts";
import { buildUsageReportBlocks } from "./render-usage.ts";

export function addReportCommands(program: Command): void {
  addGroupAndFormatOptions(
    addFilterOptions(
      addCommandWithJsonOption(
        program,
        "usage",
        "show what you spent, by day, session, project, model or pull request",
      ),
    ),
  )
    .addHelpText(
      "after",
      "\nExamples:\n  reckon usage --since monday --by session\n  reckon usage --project shop --by day,model --csv",
    )
    .action(runUsageCommand);

  addFormatOptions(
    addFilterOptions(addCommandWithJsonOption(program, "report", "show a cost breakdown and possible savings")),
  )
    .addArgument(program.createArgument("[name]", "one report in full").choices([...REPORTS, "usage"]))
    .option(
      "--top <n>",
      "breakdown, carry, join: rows to list; batching: pairs to sample (default: 10)",
      createIntegerParser(1, 1000),
    )
    .option(
      "--excess <tokens>",
      "split: split once the context has grown by this many tokens",
      createIntegerParser(0, 1e7),
    )
    .option(
      "--light <tokens>",
      "join: the maximum context size of a session to continue (default: 60000)",
      createIntegerParser(0, 1e7),
    )
    .addHelpText("after", "\nExamples:\n  reckon report --since regime --project .\n  reckon report carry --top 20")
    .action((name: ReportName | "usage" | undefined, options) =>
      name === "usage" ? runUsageCommand(options) : runReportCommand(name ?? "overview", options),
    );

  addFilterOptions(
    addCommandWithJsonOption(
      program,
      "compare [mark...]",
      "compare the time since a mark, or the last 7 days, with the time before",
    ),
  )
    .option("--base-since <time>", "the start of the window to compare with (default: equally long)")
    .option("--base-until <time>", "its end (default: --since)")
    .addHelpText("after", '\nExample:\n  reckon mark "shorter CLAUDE.md"\n  reckon compare "shorter CLAUDE.md"')
    .option("--mark <text>", "the same as the argument")
    .option("--markdown", "print Markdown")
    .action(async (words: string[], { json, markdown, ...options }) => {
      const query = { ...(words.length > 0 && { mark: words.join(" ") }), ...(await resolveTimeOptions(options)) };
      await runApiCommandAndPrint({
        json,
        history: "complete",
        since: 0,
        call: (api) => api.compare(query),
        render: (answer) => formatBlocks(buildComparisonBlocks(answer), markdown ? "markdown" : "text"),
      });
    });

  addCommandWithJsonOption(program, "mark <text...>", "record a change in how you work, to compare before and after")
    .option("--project <dir>", "only in this project", parseExistingDirectory)
    .addOption(createAgentOption("only for this agent"))
    .option("--at <time>", "when it happened (default: now)")
    .option("--remove", "remove the latest mark with this text")
    .action(async (words: string[], { json, remove, ...options }) => {
      const request = { ...(await resolveTimeOptions(options)), text: words.join(" ") };
      await runApiCommandAndPrint({
        json,
        call: (api) => (remove ? api.unmark(request.text) : api.mark(request)),
        render: (change) => `${remove ? "Removed: " : ""}${formatRegimeChange(change)}`,
      });
    });
}

async function runUsageCommand({ limit, ...options }: UsageOptions): Promise<void> {
  const { by, project, pr, session, task } = options;
  const since = Date.parse((await resolveTimeOptions(options)).since ?? "");
  // Projects, pull requests and id prefixes are resolved from all of history.
  const needsAllHistory = (project ?? pr ?? session ?? task) !== undefined || /project|pr/.test(by ?? "");
  await runQueryAndPrint(options, {
    scope: { since: needsAllHistory || Number.isNaN(since) ? 0 : since },
    call: (api, filter) => api.usage({ ...filter, timeZone: getGroupingTimeZone(by) }),
    render: (answer, format) => buildUsageReportBlocks(answer, { by, limit: getRowLimit(limit, format) }),
    listRows: (answer) => listUsageCsvRows(answer, by),
  });
}

function runReportCommand<Name extends ReportName>(name: Name, options: Options): Promise<void> {
  const isSample = name === "batching" && (options.csv || options.format === "csv");
  return runQueryAndPrint(
    { ...(isSample && { top: 40 }), ...options },
    {
      scope: TOOL_CALL_REPORTS.includes(name) ? undefined : { since: 0 },
      call: (api, filter) => api.report(name, filter),
      render: REPORT_RENDERERS[name],
      listRows: REPORT_ROWS[name],
    },
  );
}
