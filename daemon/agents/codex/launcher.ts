import type { Launcher } from "../adapter.ts";
import { assertNoSessionFlag, findFlag, formatFlagList, hashProfileFlags, omitFlags, parseFlagList } from "../flags.ts";
import { LIMIT_KEY } from "./cost-controls.ts";

const MODEL_FLAGS = ["--model", "-m"];
const IMAGE_FLAGS = ["--image", "-i"];
const FRESH_SESSION_FLAGS = ["--worktree", "--ephemeral"];
/** A note is one plain-text reply. */
const WORK_ONLY_FLAGS = [
  ...FRESH_SESSION_FLAGS,
  ...IMAGE_FLAGS,
  "--json",
  "--output-schema",
  "--output-last-message",
  "-o",
  "--cd",
  "-C",
];

export const codexLauncher: Launcher = {
  executable: "codex",
  setsThreshold: true,
  createSessionId: () => null,
  buildArguments: ({ sessionId, resume, model, compactAt }) => [
    "exec",
    ...(model === null ? [] : formatFlagList([{ name: "--model", values: [model] }])),
    ...(compactAt === null ? [] : ["-c", `${LIMIT_KEY}=${compactAt}`]),
    ...(resume && sessionId ? ["resume", sessionId, "-"] : ["--", "-"]),
  ],
  mergeCallerFlags(args, words, purpose) {
    const isResume = args.at(-3) === "resume";
    const operandIndex = args.length - (isResume ? 3 : 2);
    const flags = omitFlags(parseFlagList(words), [...MODEL_FLAGS, ...(purpose === "note" ? WORK_ONLY_FLAGS : [])]);
    const convertedFlags = flags.flatMap(({ name, values }) => {
      // With a space, this flag takes every later word as an image, `resume` included.
      if (IMAGE_FLAGS.includes(name)) return values.map((path) => `--image=${path}`);
      if (name === "--service-tier" && isResume) return ["-c", `service_tier=${JSON.stringify(values[0])}`];
      return formatFlagList([{ name, values }]);
    });
    // Of two `-c` flags with one key the later wins, so the caller's come last.
    return args.toSpliced(operandIndex, 0, ...convertedFlags);
  },
  parseFlags(words) {
    const flags = parseFlagList(words);
    const overrides = flags.filter(({ name }) => name === "-c" || name === "--config");
    const configuredModel = overrides
      .map(({ values }) => /^model *= *["']?([^"']+)/.exec(values[0] ?? "")?.[1])
      .findLast(Boolean);
    assertNoSessionFlag(flags, ["resume", "fork", "--last"]);
    return {
      model: findFlag(flags, MODEL_FLAGS)?.values[0] ?? configuredModel ?? null,
      profile: hashProfileFlags(flags, ["--profile", "-p"]),
      needsFreshSession: !!findFlag(flags, FRESH_SESSION_FLAGS),
    };
  },
  parseSessionId: (output) => /(?:session id:\S* |"thread_id":")([\da-f-]{36})/.exec(output)?.[1] ?? null,
  isArchived: (path) => path.includes("/archived_sessions/"),
};
