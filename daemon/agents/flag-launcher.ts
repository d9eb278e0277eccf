import type { Launcher } from "./adapter.ts";
import { assertNoSessionFlag, findFlag, formatFlagList, hashProfileFlags, omitFlags, parseFlagList } from "./flags.ts";

interface LauncherFlags {
  executable: string;
  createSessionId?: () => string;
  /** The arguments that run one turn of this session, with the prompt on standard input. */
  buildSessionArguments(sessionId: string, resume: boolean): string[];
  /** Those that choose a session, which only the route may do. */
  sessionFlags: string[];
  /** Those that a resumed session keeps. */
  profileFlags: string[];
  freshSessionFlags: string[];
  /** Those that would keep a note from being one plain-text reply. */
  workOnlyFlags: string[];
}

const MODEL_FLAGS = ["--model", "-m"];

/** For a CLI that takes a session id from its caller, and has no flag for a threshold or a budget. */
export function createFlagLauncher(agentFlags: LauncherFlags): Launcher {
  const { executable, sessionFlags, profileFlags, freshSessionFlags, workOnlyFlags } = agentFlags;
  return {
    executable,
    setsThreshold: false,
    createSessionId: agentFlags.createSessionId ?? (() => crypto.randomUUID()),
    buildArguments: ({ sessionId, resume, model }) => [
      ...agentFlags.buildSessionArguments(sessionId ?? "", resume),
      ...(model === null ? [] : formatFlagList([{ name: "--model", values: [model] }])),
    ],
    mergeCallerFlags(args, words, purpose) {
      const omitted = [...MODEL_FLAGS, ...(purpose === "note" ? [...freshSessionFlags, ...workOnlyFlags] : [])];
      const flags = omitFlags(parseFlagList(words), omitted);
      const names = flags.map(({ name }) => name);
      return formatFlagList([...omitFlags(parseFlagList(args), names), ...flags]);
    },
    parseFlags(words) {
      const flags = parseFlagList(words);
      assertNoSessionFlag(flags, sessionFlags);
      return {
        model: findFlag(flags, MODEL_FLAGS)?.values[0] ?? null,
        profile: hashProfileFlags(flags, profileFlags),
        needsFreshSession: !!findFlag(flags, freshSessionFlags),
      };
    },
    parseSessionId: () => null,
    isArchived: () => false,
  };
}
