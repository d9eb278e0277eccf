import type { Launcher } from "../adapter.ts";
import { assertNoSessionFlag, findFlag, formatFlagList, hashProfileFlags, omitFlags, parseFlagList } from "../flags.ts";
import { COMPACTION_MARGIN, MIN_COMPACTION_WINDOW } from "./cost-controls.ts";

const SESSION_FLAGS = ["--resume", "-r", "--continue", "-c", "--session-id", "--fork-session", "--from-pr"];
const PROFILE_FLAGS = [
  "--system-prompt",
  "--system-prompt-file",
  "--append-system-prompt",
  "--append-system-prompt-file",
  "--agent",
];
const FRESH_SESSION_FLAGS = ["--worktree", "-w", "--no-session-persistence"];
/** A note is one plain-text reply. The other flags stay, since the system prompt and tools are part of the cached prefix. */
const WORK_ONLY_FLAGS = [
  ...FRESH_SESSION_FLAGS,
  ...["--output-format", "--input-format", "--json-schema", "--verbose", "--name", "-n", "--max-budget-usd"],
  ...[
    "--include-partial-messages",
    "--include-hook-events",
    "--replay-user-messages",
    "--forward-subagent-text",
    "--prompt-suggestions",
  ],
];

export const claudeLauncher: Launcher = {
  executable: "claude",
  setsThreshold: true,
  createSessionId: () => crypto.randomUUID(),
  buildArguments: ({ sessionId, resume, model, compactAt, budgetUsd }) => [
    ...["-p", resume ? "--resume" : "--session-id", sessionId ?? ""],
    ...(model === null ? [] : formatFlagList([{ name: "--model", values: [model] }])),
    ...(compactAt === null
      ? []
      : ["--autocompact", String(Math.max(MIN_COMPACTION_WINDOW, compactAt + COMPACTION_MARGIN))]),
    // On a resume, the CLI would count the session's earlier cost against the budget.
    ...(budgetUsd === null || resume ? [] : ["--max-budget-usd", String(budgetUsd)]),
  ],
  mergeCallerFlags(args, words, purpose) {
    const flags = omitFlags(parseFlagList(words), ["--model", ...(purpose === "note" ? WORK_ONLY_FLAGS : [])]);
    return formatFlagList([
      ...omitFlags(
        parseFlagList(args),
        flags.map(({ name }) => name),
      ),
      ...flags,
    ]);
  },
  parseFlags(words) {
    const flags = parseFlagList(words);
    assertNoSessionFlag(flags, SESSION_FLAGS);
    return {
      model: findFlag(flags, ["--model"])?.values[0] ?? null,
      profile: hashProfileFlags(flags, PROFILE_FLAGS),
      needsFreshSession: !!findFlag(flags, FRESH_SESSION_FLAGS),
    };
  },
  parseSessionId: () => null,
  isArchived: () => false,
};
