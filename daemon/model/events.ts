import type { Agent } from "../../proto/fields.ts";
import type { Tokens } from "../../proto/usage.ts";

/** `main` is a thread's own conversation; `side` is a subagent or advisor logged inside it. */
export type Chain = "main" | "side" | "compaction" | "ping";
export type ServiceMode = "standard" | "fast" | "priority" | "flex";

/** One billed API response. */
export interface ApiRequest {
  at: number;
  /** The best estimate of when it was sent. The cache lifetime counts from here. */
  sentAt: number;
  model: string;
  version: string | null;
  branch: string | null;
  mode: ServiceMode;
  usOnly: boolean;
  chain: Chain;
  tokens: Tokens;
  context: number;
  webSearches: number;
  /** The part of the output that was thinking, where the API reports it. */
  thinkingTokens: number | null;
  /** The response had thinking, but the transcript does not hold its text. */
  thinkingHidden?: boolean;
  thinkingBytes: number;
  replyBytes: number;
  toolBytes: number;
  /** The stream was cut, or the CLI kept its opening placeholder: the output is at least this. */
  lowerBound: boolean;
}

export type CallKind = "read" | "search" | "edit" | "run" | "question" | "agent" | "other";

/** What a tool call does to the project. A shell call can both inspect and edit. */
export interface CallEffect {
  kind: CallKind;
  inspects: boolean;
  shell: boolean;
  /** A well-known program that a shell call ran, such as `git diff`. */
  program: string | null;
  /** It read a range, not whole files. */
  partial: boolean;
  /** Another command ran after its read or edit, so the exit status is that one's. */
  hasLaterCommand: boolean;
  reads: string[];
  searches: string[];
  writes: string[];
}

export interface CallResult {
  ok: boolean;
  /** It ran and exited with a non-zero status, as opposed to being refused. */
  exited: boolean;
  bytes: number;
  /** It holds more than text, such as an image, so its size says little about its tokens. */
  media: boolean;
}

export interface Turn {
  at: number;
  /** The agent's id for this turn, and for the user's turn that caused it. */
  name: string | null;
  cause: string | null;
}

export interface Compaction {
  at: number;
  contextBefore: number | null;
  /** A person requested it. Codex does not record this, but gives a manual compaction its own turn. */
  manual: boolean;
}

/** Every event has an id, and applying one twice changes nothing. */
export type TranscriptEvent =
  | { type: "turn"; id: string; turn: Turn }
  /** A request that other files may also hold, under any of `ids`. `isMarkedCopy`: this file shows it to be a copy. */
  | { type: "shared"; ids: string[]; isMarkedCopy: boolean; request: ApiRequest }
  /**
   * A request of this thread, unless the thread `copiedFromThread` has the same id. If that thread is not in the store,
   * `isLikelyCopy` decides.
   */
  | { type: "request"; id: string; copiedFromThread: string | null; isLikelyCopy: boolean; request: ApiRequest }
  /** An id that must not count in this thread, nor in one that copies it: it is inherited, or counted under another id. */
  | { type: "uncounted"; id: string }
  /** Corrects the counts of a shared request that was inferred from a total. With none left, it no longer counts. */
  | { type: "revision"; id: string; tokens: Tokens }
  /** Marks a stored request as a compaction. `model` replaces its model, if it is not null. */
  | { type: "compacting"; id: string; model: string | null }
  | {
      type: "call";
      id: string;
      at: number;
      name: string;
      effect: CallEffect;
      /** null: the request after `previousRequestId` in its turn, or the turn's first. */
      requestId: string | null;
      previousRequestId?: string;
      copiedFromThread: string | null;
    }
  | { type: "result"; id: string; result: CallResult }
  /** The CLI's own record of a call, which overrides what was inferred from its input and output. */
  | { type: "verdict"; id: string; ok: boolean; exited: boolean; effect: CallEffect | null }
  | { type: "compaction"; id: string; compaction: Compaction };

export type EventByType<Type extends TranscriptEvent["type"]> = Extract<TranscriptEvent, { type: Type }>;

export type EmitEvent = (event: TranscriptEvent) => void;

/** The end of a thread's conversation: what the next request would have to read. */
export interface ContextState {
  at: number;
  model: string;
  context: number;
  estimated: boolean;
  /** null: nothing of this context is in the cache. */
  cachedAt: number | null;
  lifetime: "5m" | "30m" | "1h";
}

/** Claude Code's own running total, which includes requests that leave no line. */
export interface ReportedTotals {
  startedAt: number | null;
  models: { model: string; tokens: Tokens; usd: number | null }[];
}

export interface PullRequestLink {
  /** `owner/repository#number`. */
  name: string;
  /** The branch that the session was on when it first linked it, and when it last did. */
  branch: string | null;
  lastAt: number;
}

export interface LimitReading {
  /** Set for a limit that applies to some models only. */
  name: string | null;
  windowMinutes: number;
  usedPercent: number;
  resetsAt: number | null;
  at: number;
}

/** A parser's current knowledge of a thread. A session is a thread with no parent. */
export interface ThreadSummary {
  id: string;
  agent: Agent;
  parent: string | null;
  /** The session whose history this session began with. */
  forkedFrom?: string;
  cwd: string | null;
  /** The directories that it had before `cwd`, each with the time until which it applied. */
  formerDirectories?: [cwd: string, until: number][];
  /** `owner/repository`, if the transcript names its remote. */
  repository?: string;
  pullRequests?: PullRequestLink[];
  /** The latest reading of each subscription window. */
  limits?: LimitReading[];
  firstAt: number | null;
  lastAt: number;
  /** The id of the current turn. */
  turn: string | null;
  turnInProgress: boolean;
  /** Since its last response: how many requests the API rejected as invalid, and whether one overflowed the window. */
  rejections: { count: number; hasOverflowed: boolean } | null;
  /** The latest subagents to have reported, and when. Their own files may not show that they ended. */
  subagentReports: [idEnding: string, at: number][];
  contextState: ContextState | null;
  window: number | null;
  /** `provider/model` of its latest response, if the agent's settings can name it. */
  modelReference?: string;
  reportedTotals: ReportedTotals | null;
}
