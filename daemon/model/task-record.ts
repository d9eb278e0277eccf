import type { Agent } from "../../proto/fields.ts";
import type { Budget, Estimate, Relation, Route, RouteAnswer } from "../../proto/route.ts";
import type { Settings } from "../../proto/settings.ts";
import type { Advice, Git, Measured, Outcome, TaskState } from "../../proto/task.ts";
import type { TunedSetting } from "../../proto/tuning.ts";
import type { Tokens } from "../../proto/usage.ts";
import type { ApiRequest } from "./events.ts";
import type { Price } from "./price.ts";
import type { RowReference } from "./rows.ts";
import type { GuessSettings } from "./session-context.ts";
import type { Arrival, Observation } from "./shape.ts";

export const DEFAULT_LANE = "default";

/** The end of a span that has not ended. */
export const OPEN_END = Number.MAX_SAFE_INTEGER;

/** The task owns the turns that begin in this session from `from` to `to`, inclusive. Spans never overlap. */
export interface Span {
  session: string;
  role: "work" | "note" | "ping";
  from: number;
  to: number;
}

/** The fields of a route request that decide which sessions suit it. */
export interface TaskSpec {
  agent: Agent;
  cwd: string;
  lane: string;
  label: string | null;
  model: string | null;
  profile?: string;
  relation: Relation | null;
  expectedRequests: number | null;
}

/** The part of an answer that does not depend on how far the task has come. */
export type RouteDecision = Omit<RouteAnswer, "repeated" | "launch" | "note" | "limits">;

export interface TaskRecord extends TaskSpec {
  number: number;
  id: string;
  git?: Git;
  /** The directory that all worktrees of its repository share. */
  repository?: string;
  meta?: Record<string, string>;
  labelBudget?: Budget;
  leaseSeconds?: number;
  failureReason?: string;
  /** Counts only while it has no request in a transcript. */
  reportedUsage?: { model: string; tokens: Tokens; requests: number };
  /** The margin by which its forecast range was widened. */
  rangeMargin?: number;
  /** A meter that takes its agent from its first session. */
  matchesAnyAgent?: boolean;
  /** Relative to `cwd`. */
  brief: string[] | null;
  budget: Budget | null;
  /** The settings that it was routed under. */
  settings: Pick<Settings, TunedSetting | "policy"> & GuessSettings;
  /** It was routed during a trial of `appendLimit`, and the old value would have given the other route. */
  flipped: boolean;
  idempotency: { key: string; requestHash: string } | null;

  /** null for a meter, as are its route and estimates. */
  answer: RouteDecision | null;
  /** Callers who were sent the answer and have not withdrawn. */
  callerCount: number;
  /** The best append candidate and the note's author at routing time, for a caller who takes the other route. */
  bestCandidateId: string | null;
  noteSessionId: string | null;
  /** The estimate of a handoff in which no note is written. */
  estimateWithoutNote: Estimate | null;
  route: Route | null;
  estimate: Estimate | null;
  /** The state and context size of the session that it could have been appended to. */
  arrival: Arrival;
  candidateTokens: number | null;
  /** The id of the session that it runs in now. */
  session: string | null;
  handoffCount: number;
  spans: Span[];
  /** Work sessions whose first request has been seen. */
  enteredSessions: string[];
  /** Sessions that wrote a note for it, and have been marked as handed off. */
  retiredSessions: string[];

  state: TaskState;
  outcome: Outcome | null;
  routedAt: number;
  startedAt: number | null;
  expiredAt: number | null;
  finishedAt: number | null;
  /** The lease runs from here. The daemon's downtime moves it forward. */
  leaseRenewedAt: number;
  /** If the clock was set back during the lease, its time before that. Work until then still belongs to this task. */
  timeBeforeClockReset?: number;
  /** A daemon set `leaseRenewedAt`, so time with no daemon is downtime. */
  tracksDowntime: boolean;

  /** The cost above which it gets `runaway` advice. */
  runaway: { cost: number; basis: "lane" | "forecast" } | null;
  advice: Advice[];
  reportedQuestions: number;
  /** Keep-warm pings: those that the caller reported, and the starts of those that were turns. */
  reportedPings: ApiRequest[];
  pingRows?: RowReference[];
  pingTurns: number[];
  /** Fixed once it is finished. */
  prices: [model: string, price: Price | null][];
  measured: Measured | null;
  ratio: number | null;
  /** Set once it is finished, if it is a training sample. */
  observation: Observation | null;
}

export const isMeter = (task: TaskRecord): boolean => task.route === null;

export const isOpen = (task: TaskRecord): boolean => task.state === "routed" || task.state === "running";

export const listTaskSessions = (task: TaskRecord, role?: Span["role"]): string[] => [
  ...new Set(task.spans.filter((span) => role === undefined || span.role === role).map((span) => span.session)),
];
