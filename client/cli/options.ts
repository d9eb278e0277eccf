import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { AGENTS } from "../../proto/constants.ts";

export const createIntegerParser = (min: number, max: number) => (text: string) => {
  const value = /^\d+k?$/.test(text) ? Number(text.replace("k", "000")) : Number.NaN;
  if (value >= min && value <= max) return value;
  throw new InvalidArgumentError(`Expected a whole number from ${min} to ${max}.`);
};

export function parsePositiveNumber(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Expected a number above 0, such as 2.50, with no separators.");
}

/** Accumulates the values of a repeated option. */
export const collectRepeatedOption = (value: string, before: string[] = []): string[] => [...before, value];

export const createChoiceOption = (flags: string, description: string, choices: readonly string[]): Option =>
  new Option(flags, description).choices(choices);

export const createAgentOption = (description: string): Option =>
  createChoiceOption("--agent <agent>", description, AGENTS);

export function parseExistingDirectory(dir: string): string {
  if (statSync(dir, { throwIfNoEntry: false })?.isDirectory()) return resolve(dir);
  throw new InvalidArgumentError("There is no such directory.");
}

export const createCwdOption = (): Option =>
  new Option("--cwd <dir>", "the project (default: this directory)").argParser((dir) => resolve(dir));

export const createLimitOption = (): Option =>
  new Option("--limit <n>", "rows to show (default: 50)").argParser(createIntegerParser(1, 1000));

export const createPortOption = (defaultDescription = "7465"): Option =>
  new Option("--port <n>", `TCP port on 127.0.0.1; 0 picks a free one (default: ${defaultDescription})`).argParser(
    createIntegerParser(0, 65_535),
  );

/** Adds a subcommand that has `--json`. */
export const addCommandWithJsonOption = (program: Command, name: string, description: string): Command =>
  program.command(name).description(description).option("--json", "print JSON");

export const addTimeWindowOptions = (command: Command): Command =>
  command
    .option("--since <time>", 'from this time: 2026-09-21, "2026-09-21 11:44" (local), 7d, yesterday, monday')
    .option("--until <time>", "up to, but not including, this time");

/** A plain word is a project's name. `owner/repository` is one too, unless it is a directory here. */
export const createProjectOption = (): Option =>
  new Option("--project <name>", "only this project, with its worktrees: its name or its directory").argParser(
    (text) => (/^[./]/.test(text) || (text.includes("/") && existsSync(text)) ? resolve(text) : text),
  );

export const createSourceOption = (): Option =>
  new Option("--source <dir>", "only this agent directory, or all (default: this shell's)").argParser((dir) =>
    dir === "all" ? dir : resolve(dir),
  );

export function addFilterOptions(command: Command, { hasSource = true } = {}): Command {
  addTimeWindowOptions(command)
    .addOption(createProjectOption())
    .addOption(createAgentOption("only this agent"))
    .option("--model <name>", "only this model, or a family such as opus")
    .option("--branch <name>", "only this git branch")
    .option("--pr <name>", "only this pull request: owner/repository#number, or its number")
    .option("--lane <name>", "only the tasks of this lane")
    .option("--label <name>", "only the work with this label")
    .option("--session <id>", "only this session, by id or id prefix")
    .option("--task <id>", "only this task");
  return hasSource ? command.addOption(createSourceOption()) : command;
}

/** Converts time options to ISO strings in the client, so that local time is the user's zone and not the daemon's. */
export async function resolveTimeOptions<T extends Record<string, unknown>>(options: T): Promise<T> {
  const timeFields = ["since", "until", "baseSince", "baseUntil", "at"].filter((field) => options[field] !== undefined);
  if (timeFields.length === 0) return options;
  const { isRegimeKeyword, parseTime } = await import("../../proto/time.ts");
  const now = Date.now();
  const resolved = timeFields.map((field) => {
    const [text, flag] = [String(options[field]), `--${field.replace(/[A-Z]/, "-$&").toLowerCase()}`];
    return [field, isRegimeKeyword(text) ? text : new Date(parseTime(flag, text, now)).toISOString()];
  });
  return { ...options, ...Object.fromEntries(resolved) };
}
