import { formatCount, sanitizeText } from "../../proto/format.ts";
import type { Health } from "../../proto/health.ts";
import type { Api } from "../sdk/api.ts";
import { listDifferingDirectoryVariables } from "./agent-directories.ts";
import { connectToDaemonOrStore } from "./connect.ts";
import { formatJson } from "./output/text.ts";

export interface CommandSpec<T> {
  json?: boolean;
  /** `complete` waits until every transcript has been read. `available` does not wait for a daemon's import. */
  history?: "complete" | "available";
  /** The answer needs no tool call, and no request from before this time. */
  since?: number;
  /** The command depends on this shell's environment, which a daemon does not have. */
  isLocal?: boolean;
  /** The command is about the daemon itself, whichever directories that reads. */
  prefersDaemon?: boolean;
  call(api: Api): Promise<T>;
  render(answer: T): string;
  /** Printed to standard error after the answer. */
  findWarning?(answer: T): Promise<string | null>;
}

const SYNTHETIC_NOTICE = "these figures are synthetic, from the demo";

/** Runs a command against the daemon, or in this process if there is none, and prints its answer. */
export async function runApiCommandAndPrint<T>({
  json,
  history,
  since,
  isLocal,
  prefersDaemon,
  call,
  render,
  findWarning,
}: CommandSpec<T>): Promise<void> {
  const { api, waitForImport, close, hasDaemon } = await connectToDaemonOrStore({ prefersDaemon, isLocal });
  try {
    if (history === "complete" || (history && !hasDaemon)) await waitForImport(since);
    const answer = await call(api);
    console.log(json ? formatJson(answer) : render(answer));
    const warning = await findWarning?.(answer);
    if (warning) console.error(`reckon: ${warning}`);
    printHealthWarnings(await api.health(), isLowerBound(answer));
  } finally {
    await close();
  }
}

function isLowerBound(answer: unknown): boolean {
  if (typeof answer !== "object" || answer === null) return false;
  return ("lowerBound" in answer && answer.lowerBound === true) || ("total" in answer && isLowerBound(answer.total));
}

/** Damaged and unreadable files are named only beside a figure that they may have made too low. */
export function printHealthWarnings(health: Health, mayBeShort: boolean): void {
  for (const warning of listHealthWarnings(health, mayBeShort)) console.error(`reckon: ${sanitizeText(warning)}`);
}

function listHealthWarnings(
  { settingsErrors, tuningError, damagedUsageLines, unreadable, folders, synthetic }: Health,
  mayBeShort: boolean,
): string[] {
  const lines = settingsErrors.map((error) => `keeping the last valid settings, because ${error}`);
  if (synthetic) return [SYNTHETIC_NOTICE];
  if (tuningError) lines.push(`tuning ${tuningError}`);
  if (mayBeShort && damagedUsageLines > 0)
    lines.push(`skipped ${formatCount(damagedUsageLines, "damaged line")}; see "reckon health"`);
  if (mayBeShort && unreadable.length > 0) lines.push('some transcripts could not be read; see "reckon health"');
  for (const variable of listDifferingDirectoryVariables(folders))
    lines.push(`the running daemon reads other directories than this shell's ${variable}; see "reckon health"`);
  return lines;
}
