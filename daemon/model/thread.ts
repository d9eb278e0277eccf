import { HOUR, MINUTE } from "../../proto/duration.ts";
import type { Agent } from "../../proto/fields.ts";
import type { ApiRequest, ContextState, EmitEvent, ThreadSummary, Turn } from "./events.ts";

export function createThreadSummary(agent: Agent, id: string, parent: string | null): ThreadSummary {
  return {
    id,
    agent,
    parent,
    cwd: null,
    firstAt: null,
    lastAt: 0,
    turn: null,
    turnInProgress: false,
    rejections: null,
    subagentReports: [],
    contextState: null,
    window: null,
    reportedTotals: null,
  };
}

/** Updates `firstAt` and `lastAt`, and returns the record's time. A record with none takes the latest time. */
export function updateThreadTimeRange(summary: ThreadSummary, at: number | null): number {
  if (at === null) return summary.lastAt;
  summary.firstAt ??= at;
  if (at > summary.lastAt) summary.lastAt = at;
  return at;
}

/** Bounds the lists that a thread keeps. */
const MAX_LIST_LENGTH = 200;

/** Requests before `at` stay with the directory that they were made in. */
export function recordDirectoryChange(summary: ThreadSummary, cwd: string, at: number): void {
  if (summary.cwd !== null && summary.cwd !== cwd)
    summary.formerDirectories = [
      ...(summary.formerDirectories ?? []),
      [summary.cwd, at] satisfies [string, number],
    ].slice(-MAX_LIST_LENGTH);
  summary.cwd = cwd;
}

export function recordPullRequest(
  summary: ThreadSummary,
  name: string | null,
  branch: string | null,
  at: number,
): void {
  if (name === null) return;
  const links = summary.pullRequests ?? [];
  const link = { name, branch, ...links.find((other) => other.name === name), lastAt: at };
  summary.pullRequests = [...links.filter((other) => other.name !== name), link].slice(-MAX_LIST_LENGTH);
}

export function beginTurn(summary: ThreadSummary, id: string, turn: Turn, emit: EmitEvent): void {
  summary.turn = id;
  emit({ type: "turn", id, turn });
}

/** OpenAI documents a cache lifetime of at least 30 minutes for gpt-5.6 and later. */
const HAS_30_MINUTE_CACHE = /gpt-(5[.-]([6-9]|\d\d)(?!\d)|[6-9])/;

export const getDocumentedCacheLifetime = (model: string): "30m" | null =>
  HAS_30_MINUTE_CACHE.test(model) ? "30m" : null;

/** Unless the model has one fixed lifetime, a session's cache lifetime shows only in its writes. */
export function inferCacheLifetime(
  { model, tokens: { cacheWrite5m, cacheWrite1h } }: Pick<ApiRequest, "model" | "tokens">,
  before: ContextState["lifetime"] = DEFAULT_LIFETIME,
): ContextState["lifetime"] {
  const documented = getDocumentedCacheLifetime(model);
  if (documented) return documented;
  if (cacheWrite5m + cacheWrite1h === 0) return before === "30m" ? DEFAULT_LIFETIME : before;
  return cacheWrite1h >= cacheWrite5m ? "1h" : "5m";
}

export function getContextStateAfter(request: ApiRequest, before: ContextState | null): ContextState {
  return {
    at: request.at,
    model: request.model,
    context: request.context,
    estimated: false,
    cachedAt: request.sentAt,
    lifetime: inferCacheLifetime(request, before?.lifetime),
  };
}

/** Records an error that the session's own content caused, unlike a rate limit or an outage. */
export function recordApiRejection(summary: ThreadSummary, hasOverflowed: boolean): void {
  const { count = 0, hasOverflowed: hadOverflowed = false } = summary.rejections ?? {};
  summary.rejections = { count: count + 1, hasOverflowed: hasOverflowed || hadOverflowed };
}

/** Applies a main-chain request. A zeroed copy of an old request is ignored. */
export function advanceContextState(summary: ThreadSummary, request: ApiRequest): void {
  if (request.context === 0) return;
  summary.contextState = getContextStateAfter(request, summary.contextState);
  summary.rejections = null;
}

/** A session, or one of its subagents. It outlives the files that it was read from. */
export interface Thread extends Omit<ThreadSummary, "turn" | "firstAt" | "limits"> {
  number: number;
  firstAt: number;
  /** When its first file was created, and when any was last written. */
  createdAt: number;
  writtenAt: number;
  /** The latest paths at which its files were seen. */
  paths: string[];
  /** The file that determines its current state: after a Codex revert, the newer of two. */
  primaryFile: { path: string; firstAt: number };
  /** Its file was last read without tool calls. This stays set if the file is deleted before the second stage. */
  lacksDetail?: boolean;
  rowCounts: { requests: number; calls: number; turns: number; compactions: number };
}

export const LIFETIME_MS = { "5m": 5 * MINUTE, "30m": 30 * MINUTE, "1h": HOUR };

/** The cache lifetime of a thread that has written nothing to the cache. */
export const DEFAULT_LIFETIME = "5m";
