import type { DatabaseSync } from "node:sqlite";
import type { Env } from "../../proto/home.ts";
import type { HookAnswer } from "../../proto/hook.ts";
import type { AgentSetting } from "../../proto/tuning.ts";
import type { ByteString } from "../base/byte-string.ts";
import type { JsonObject } from "../base/json.ts";
import type { ThreadSummary, TranscriptEvent } from "../model/events.ts";
import type { HitProbabilities } from "../model/shape.ts";
import type { ConfigFormat, ConfigValue } from "./config/format.ts";

/** Everything that is particular to one coding agent. */
export interface AgentAdapter {
  /** As its maker spells it. */
  displayName: string;
  /** Its directories are named in `health` even before they exist. */
  isAlwaysListed?: boolean;
  /** The variables that move its directories. Each is a path from the working directory, unless it is listed below. */
  environmentVariables: string[];
  /** Those of `environmentVariables` that the agent resolves against a directory of its own. */
  verbatimVariables?: string[];
  /** The first holds its conversations. */
  sources: Source[];
  /** Present if it deletes old transcripts by default. */
  retentionMs?: number;
  cache: CacheBehavior;
  launcher: Launcher;
  /** Present if it has a compaction setting. */
  costControls?: CostControls;
  config: {
    /** The files and directories that configure it: in the project `cwd`, or globally if that is null. */
    listFiles(env: Env, cwd: string | null): string[];
    /** The instruction files that it loads from a project without a tool call. */
    instructionFiles: string[];
  };
  /** Present if the agent calls `POST /hooks`. */
  hooks?: HookProtocol;
}

export interface CacheBehavior {
  /** The lifetime to assume until a session's cache writes show it. */
  defaultTtlMs: number;
  /** Caches work in blocks, so a read may be this much shorter than the previous prompt without a miss. */
  missToleranceTokens: number;
  /** Priors, which observed hits refine. */
  hitProbabilities: HitProbabilities;
  /** Shown in the cache report if transcripts do not record the lifetime. */
  ttlCaveat: string | null;
}

/** How to run one turn without a terminal. The prompt goes to standard input. */
export interface Launcher {
  executable: string;
  /** Whether `buildArguments` can pass `compactAt` to the agent. */
  setsThreshold: boolean;
  /** null if the agent assigns the id of a new session itself. */
  createSessionId(): string | null;
  buildArguments(turn: AgentTurn): string[];
  /** Adds a caller's `flags` to the result of `buildArguments`, less those that would break a turn of this purpose. */
  mergeCallerFlags(args: string[], flags: string[], purpose: "work" | "note"): string[];
  /** What a caller's `flags` mean for the route. Throws on a flag that chooses a session. */
  parseFlags(flags: string[]): { model: string | null; profile: string | undefined; needsFreshSession: boolean };
  /** The id of the session that the agent's output names, if it assigns ids itself. */
  parseSessionId(output: string): string | null;
  /** Whether the agent refuses to resume the session in this file until a person restores it. */
  isArchived(path: string): boolean;
}

export interface AgentTurn {
  /** null for a new session whose id the agent assigns. */
  sessionId: string | null;
  resume: boolean;
  model: string | null;
  /** The context at which to compact; null leaves it to the agent. */
  compactAt: number | null;
  budgetUsd: number | null;
}

/** The agent's own settings that change what it costs. */
export interface CostControls {
  /** Its threshold is set for one model at a time. Each `model` below is then a thread's `modelReference`. */
  isPerModel?: boolean;
  /** The environment variables that `readSettings` reads. */
  variables: string[];
  /** The user's settings file. */
  getSettingsPath(env: Env): string;
  format: ConfigFormat;
  /** The settings in force, through every layer, for a session in `cwd` on `model`. */
  readSettings(env: Env, cwd: string | null, model: string | null): SettingsInForce;
  /** The latest context at which the agent compacts, in a window of this size. */
  getMaxThreshold(window: number): number;
  /** The entry of the user's file that sets `setting`. A lifetime is in minutes. */
  toConfigEntry(
    setting: AgentSetting,
    value: number,
    env: Env,
    model: string | null,
  ): [key: string, value: ConfigValue];
  /** Whether the hooks that let a trial hold back a control session are installed. */
  hasPlugin(env: Env): boolean;
}

/** A setting is absent if the agent lacks it. */
export type SettingsInForce = { compactAt: SettingInForce<number> } & Partial<
  Record<Exclude<AgentSetting, "compactAt">, SettingInForce<number | null>>
>;

export interface SettingInForce<Value> {
  /** null if the account decides it. */
  value: Value;
  /** The layer that set it, if that is stronger than the user's file. */
  overriddenBy: string | null;
  /** Why the user's file cannot be edited safely. */
  blocker?: string;
}

export interface HookProtocol {
  /** A hook can run before the lines that led to it are on disk. They are written within this time. */
  writeDelayMs: number;
  /** Stops a prompt or a compaction. */
  buildBlock(reason: string): HookAnswer;
  buildDenial(eventName: string, reason: string): HookAnswer;
  buildAdditionalContext(eventName: string, text: string): HookAnswer;
  /** Whether a thread is the subagent that a hook event names. */
  matchesSubagent(threadId: string, subagentId: string): boolean;
  /** False for a slash command or a notification. */
  isUserPrompt(prompt: string): boolean;
}

export type Source = JsonlSource | SqliteSource;

interface SourceLayout {
  getRoots(env: Env): string[];
  /** A root is the agent's directory itself, not a directory inside it. */
  rootIsAgentDirectory?: boolean;
  /** Whether a file below a root is a transcript, or a directory may contain one. */
  matchesPath(relativePath: string, isDirectory: boolean): boolean;
  /** A session's own files, found by name. */
  findSessionFiles?(root: string, sessionId: string): string[];
  /** Each of its files may hold any session. */
  isShared?: boolean;
  /** Where files created after `since` for the session in `file`, or for its subagents, would be. */
  listRelatedDirectories?(file: SourceFile, since: number, now: number): { directory: string; recursive: boolean }[];
  /** Where a session started in `cwd` at about `now` would be written. */
  listNewSessionDirectories?(root: string, cwd: string, now: number): string[];
  /** The prompts that a person typed. Nothing that it yields may be stored. */
  readPrompts?(path: string): AsyncIterable<Prompt>;
}

/** Transcripts in JSON Lines files, which are tailed by byte offset. */
export interface JsonlSource<State = unknown> extends SourceLayout {
  kind?: "jsonl";
  /** Whether the file is instead one JSON document, which is parsed as a single record. */
  isDocument?(path: string): boolean;
  /** Imports the parser on first use. `savedState` is the `state` of the parser that read up to the cursor. */
  createParser(file: SourceFile, savedState: State | undefined): Promise<TranscriptParser<State>>;
}

/** Transcripts in a SQLite database, whose rows change in place. */
export interface SqliteSource<State = unknown> extends SourceLayout {
  kind: "sqlite";
  /** SQLite refuses to read any other table. */
  allowedTables: string[];
  /** Imports the reader on first use. */
  createReader(savedState: State | undefined): Promise<DatabaseReader<State>>;
}

export interface DatabaseReader<State = unknown> {
  state: State;
  formatWarning: string | null;
  /** Reports about `maxBytes` of the rows that changed since `state`, and advances it. */
  readChanges(database: DatabaseSync, sink: EventSink, maxBytes: number): { bytes: number; reachedEnd: boolean };
}

export interface SourceFile {
  root: string;
  path: string;
  /** Read its requests and turns only. Its tool calls are left for a second reading. */
  skipsDetail?: boolean;
}

export interface Prompt {
  at: number;
  text: string;
}

/** Converts one file's records to events. All that it carries between records is in `state`. */
export interface TranscriptParser<State = unknown> {
  state: State;
  /** Set once the file shows a format that this parser does not know. */
  formatWarning?: string | null;
  /** The text that a record starts with, used to recover one that was appended to a truncated line. */
  recordPrefix: string;
  /** Whether a line that starts with `prefix` is certain to produce no event. */
  canSkipLine(prefix: string): boolean;
  /** Whether a damaged record that starts with `prefix` may have reported a request. */
  mayHoldUsage(prefix: string): boolean;
  /** For a sink that skips detail: a small record with the same effect on requests as `line`, if it holds only detail. */
  abridgeDetailLine?(prefix: string, line: ByteString): JsonObject | null;
  parseRecord(record: JsonObject, sink: EventSink): void;
  /** Called at the end of each batch, to report every thread that has events in it. */
  reportThreads(sink: EventSink): void;
}

export interface EventSink {
  /** It drops tool calls and their results, so a parser need not work them out. */
  readonly skipsDetail?: boolean;
  updateThread(summary: ThreadSummary): void;
  addEvent(threadId: string, event: TranscriptEvent): void;
}
