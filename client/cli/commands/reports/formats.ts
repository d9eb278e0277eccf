import type { Command } from "commander";
import { Option } from "commander";
import { GROUPINGS } from "../../../../proto/constants.ts";
import { MINUTE } from "../../../../proto/duration.ts";
import type { Filter } from "../../../../proto/usage.ts";
import type { Api } from "../../../sdk/api.ts";
import { createChoiceOption, createIntegerParser, resolveTimeOptions } from "../../options.ts";
import type { Block } from "../../output/blocks.ts";
import { formatBlocks } from "../../output/blocks.ts";
import type { CommandSpec } from "../../run-command.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";

type Format = "text" | "markdown" | "csv";
export type Options = Filter & { json?: boolean; format?: Format; csv?: boolean; markdown?: boolean };

export type UsageOptions = Options & { by?: string; limit?: number };

export const addFormatOptions = (command: Command) =>
  command
    .addOption(
      createChoiceOption("--format <format>", "how to print it (default: text)", ["text", "markdown", "csv"]).conflicts(
        "json",
      ),
    )
    .addOption(new Option("--csv", "the same as --format csv").conflicts(["json", "format"]))
    .addOption(new Option("--markdown", "the same as --format markdown").conflicts(["json", "format", "csv"]));

export const addGroupAndFormatOptions = (command: Command, moreKeys: string[] = []) =>
  addFormatOptions(command)
    .option("--by <keys>", `one row for each ${[...GROUPINGS, ...moreKeys].join(", ")}; or two keys with a comma`)
    .option("--limit <n>", "rows to show as text (default: 20)", createIntegerParser(1, 1_000_000));

export const getRowLimit = (limit: number | undefined, format: Format) =>
  limit ?? (format === "markdown" ? Infinity : undefined);

export const getGroupingTimeZone = (by = "") => (/day|week|month/.test(by) ? getLocalTimeZone() : undefined);

interface FormattedQuery<Answer> {
  scope?: Pick<CommandSpec<Answer>, "since" | "isLocal">;
  call(api: Api, filter: Filter): Promise<Answer>;
  render(answer: Answer, format: Format): Block[];
  listRows(answer: Answer): object[];
}

export async function runQueryAndPrint<Answer>(
  { json, csv, markdown, format = csv ? "csv" : markdown ? "markdown" : "text", ...options }: Options,
  query: FormattedQuery<Answer>,
): Promise<void> {
  const filter = await resolveTimeOptions(options);
  const csvModule = format === "csv" ? await import("../../output/csv.ts") : null;
  const render = (answer: Answer) =>
    csvModule?.formatCsvTable(query.listRows(answer)) ??
    formatBlocks(query.render(answer, format), format === "markdown" ? format : "text");
  await runApiCommandAndPrint({
    json,
    history: query.scope?.isLocal ? undefined : "complete",
    ...query.scope,
    call: (api) => query.call(api, filter),
    render,
  });
}

/** The zone's name, or its UTC offset if `TZ` gives it no name that has that offset, as with `JST-9` or an empty value. */
function getLocalTimeZone(): string {
  const offsetMinutes = -new Date().getTimezoneOffset();
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  try {
    if (Temporal.Now.zonedDateTimeISO(timeZone).offsetNanoseconds === offsetMinutes * 60e9) return timeZone;
  } catch {}
  return `${offsetMinutes < 0 ? "-" : "+"}${new Date(Math.abs(offsetMinutes) * MINUTE).toISOString().slice(11, 16)}`;
}
