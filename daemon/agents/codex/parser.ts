import { getPromptSize } from "../../../proto/prompt-size.ts";
import type { ByteString } from "../../base/byte-string.ts";
import type { JsonObject } from "../../base/json.ts";
import { asIdentifier, asObject, asPositiveNumber, asString, isObject, parseTimestamp } from "../../base/json.ts";
import { memoizeLast } from "../../base/memoize-last.ts";
import { parseRepositoryName } from "../../base/repository-names.ts";
import type { ApiRequest, EmitEvent, EventByType, ThreadSummary } from "../../model/events.ts";
import {
  advanceContextState,
  beginTurn,
  createThreadSummary,
  recordDirectoryChange,
  recordPullRequest,
  updateThreadTimeRange,
} from "../../model/thread.ts";
import type { EventSink, TranscriptParser } from "../adapter.ts";
import { countTextBytes, DamagedRecordError, readTokenCount, summarizeContent } from "../sources/fields.ts";
import { recordErrorIfRejection } from "./api-errors.ts";
import {
  type CallSite,
  type CallState,
  createCallState,
  emitCallEvents,
  emitExecutionOutcomeEvents,
  emitResultEvents,
  findCreatedPullRequestName,
  PULL_REQUEST_COMMAND,
  trackPullRequestCall,
} from "./calls.ts";
import { recordRateLimits } from "./limits.ts";
import { isTurnOlderThanThread, parseParentAndForkIds } from "./lineage.ts";
import type { TokenCountState } from "./token-counts.ts";
import { consumeTokenCountLine, createTokenCountState } from "./token-counts.ts";
import { isBilledWebSearch } from "./tools.ts";
import { parseThreadId } from "./transcript-path.ts";
import { getUsageSignature, parseTokens, resolveServiceTier } from "./usage.ts";

export interface CodexState {
  summary: ThreadSummary;
  hasHeader: boolean;
  version: string | null;
  branch: string | null;
  model: string | null;
  /** The configured service tier, which the CLI omits from requests to a model that lacks it. */
  tier: string | null;
  /** The thread whose history this file opens with, until this thread's own first turn. */
  copiedFrom: string | null;
  /** The current turn was copied from a parent, or imported from another agent. */
  isCopiedTurn: boolean;
  /** Old CLIs write no turn markers. */
  hasTurnMarkers: boolean;
  /** This turn has usage records, which make its `token_count` lines redundant. */
  hasUsageRecords: boolean;
  tokenCounts: TokenCountState;
  webSearches: number;
  /** The latest request, and the previous model if that request was the first of its turn. */
  latest: { id: string; modelBefore: string | null } | null;
  turnRequests: number;
  /** The earliest send time of the next request, and the send time of the one now being answered. */
  sentAt: number;
  pendingSentAt: number | null;
  replyBytes: number;
  toolBytes: number;
  calls: CallState;
}

const RECORD_HEAD =
  /^\{"timestamp":"([^"\\]*)",(?:"ordinal":\d+,)?"type":"(\w+)","payload":\{(?:"type":"(\w+)"(?:,(?:"id":"[\w-]*",)?"role":"(\w+)")?)?/;
const matchRecordHead = memoizeLast((prefix: string) => {
  const match = RECORD_HEAD.exec(prefix);
  return { timestamp: match?.[1], type: match?.[2], kind: match?.[3], role: match?.[4] };
});
const PARSED_RECORDS = new Set(["turn_context", "token_usage_record", "compacted"]);
const EXECUTION_EVENTS = new Set(["item_completed", "patch_apply_end", "exec_command_end"]);
const PARSED_EVENTS = new Set<unknown>([
  ...["task_started", "task_complete", "turn_started", "turn_complete", "turn_aborted"],
  ...["token_count", "thread_settings_applied", ...EXECUTION_EVENTS],
]);

const isToolOutput = (kind: unknown) => typeof kind === "string" && kind.endsWith("_output");
const isToolCall = (kind: unknown) => typeof kind === "string" && kind.endsWith("_call");

export class CodexParser implements TranscriptParser<CodexState> {
  readonly recordPrefix = '{"timestamp":"';
  readonly state: CodexState;
  #skipsDetail = false;

  constructor(fileName: string, savedState?: CodexState) {
    this.state = savedState ?? {
      summary: createThreadSummary("codex", parseThreadId(fileName), null),
      hasHeader: false,
      version: null,
      branch: null,
      model: null,
      tier: null,
      copiedFrom: null,
      isCopiedTurn: false,
      hasTurnMarkers: false,
      hasUsageRecords: false,
      tokenCounts: createTokenCountState(),
      webSearches: 0,
      latest: null,
      turnRequests: 0,
      sentAt: 0,
      pendingSentAt: null,
      replyBytes: 0,
      toolBytes: 0,
      calls: createCallState(),
    };
  }

  canSkipLine(prefix: string): boolean {
    const { type, kind } = matchRecordHead(prefix);
    if (type === undefined || !this.state.hasHeader) return false;
    const isEnvelope = type === "response_item" || type === "event_msg";
    return !(isEnvelope && kind === undefined) && !this.#isParsedType(type, kind);
  }

  mayHoldUsage(prefix: string): boolean {
    const { type, kind } = matchRecordHead(prefix);
    if (type === "event_msg")
      return !this.state.hasUsageRecords && (kind === undefined || "token_count".startsWith(kind));
    return type === undefined || type === "token_usage_record";
  }

  abridgeDetailLine(prefix: string, line: ByteString): JsonObject | null {
    const { timestamp, type, kind, role } = matchRecordHead(prefix);
    if (!this.state.hasHeader || kind === undefined) return null;
    const isDetail = isToolOutput(kind)
      ? !this.state.calls.pendingCalls.some(({ opensPullRequest }) => opensPullRequest)
      : isToolCall(kind)
        ? kind !== "web_search_call" && !PULL_REQUEST_COMMAND.test(line)
        : role !== undefined || EXECUTION_EVENTS.has(kind);
    return isDetail ? { timestamp, type, payload: { type: kind, role } } : null;
  }

  #isParsedType(type: unknown, kind: unknown): boolean {
    if (type === "response_item") return kind === "message" || isToolCall(kind) || isToolOutput(kind);
    if (kind === "user_message" || kind === "agent_message") return !this.state.hasTurnMarkers;
    if (type === "event_msg") return PARSED_EVENTS.has(kind);
    return PARSED_RECORDS.has(String(type));
  }

  reportThreads(sink: EventSink): void {
    sink.updateThread(this.state.summary);
  }

  parseRecord(line: JsonObject, sink: EventSink): void {
    const emit: EmitEvent = (event) => sink.addEvent(this.state.summary.id, event);
    const { state } = this;
    this.#skipsDetail = sink.skipsDetail ?? false;
    const payload = asObject(line.payload);
    // Only the first line identifies the file: a later header is the parent's.
    if (!state.hasHeader) this.#parseHeader(line, payload);
    if (!this.#isParsedType(line.type, payload.type)) return;
    const at = updateThreadTimeRange(state.summary, parseTimestamp(line.timestamp));
    if (line.type === "event_msg") this.#parseEventMessage(payload, at, emit);
    else if (line.type === "turn_context") this.#applyModelAndCwd(payload);
    else if (state.isCopiedTurn) return;
    else if (line.type === "response_item") this.#parseResponseItem(payload, at, emit);
    else if (line.type === "token_usage_record") this.#parseUsageRecord(payload, at, emit);
    else this.#parseCompaction(payload, at, emit);
  }

  #parseHeader(line: JsonObject, header: JsonObject): void {
    const { state } = this;
    state.hasHeader = true;
    updateThreadTimeRange(state.summary, parseTimestamp(line.timestamp));
    if (line.type !== "session_meta") return;
    const { parent, copiedFrom, forkedFrom, countOrigin } = parseParentAndForkIds(header);
    state.summary.id = asIdentifier(header.id) ?? state.summary.id;
    state.summary.parent = parent;
    state.summary.cwd = asString(header.cwd);
    state.copiedFrom = copiedFrom;
    if (forkedFrom !== null) state.summary.forkedFrom = forkedFrom;
    state.tokenCounts.origin = countOrigin;
    state.tokenCounts.previousAt = state.summary.lastAt;
    state.version = asIdentifier(header.cli_version);
    state.branch = asIdentifier(asObject(header.git).branch);
    const repository = parseRepositoryName(asObject(header.git).repository_url);
    if (repository) state.summary.repository = repository;
  }

  #applyModelAndCwd(settings: JsonObject): void {
    const { state } = this;
    state.model = asIdentifier(settings.model) ?? state.model;
    const cwd = asString(settings.cwd);
    if (cwd && !state.isCopiedTurn) recordDirectoryChange(state.summary, cwd, state.summary.lastAt);
  }

  #parseEventMessage(event: JsonObject, at: number, emit: EmitEvent): void {
    const { state } = this;
    switch (event.type) {
      case "task_started":
      case "turn_started":
        state.hasTurnMarkers = true;
        this.#beginTurn(event, at, emit);
        break;
      case "user_message":
        this.#beginTurn(event, at, emit);
        break;
      case "agent_message":
      case "task_complete":
      case "turn_complete":
      case "turn_aborted":
        state.summary.turnInProgress = false;
        if (!state.isCopiedTurn) recordErrorIfRejection(state.summary, asObject(event.error));
        break;
      case "thread_settings_applied":
        this.#applyModelAndCwd(asObject(event.thread_settings));
        state.tier = asIdentifier(asObject(event.thread_settings).service_tier);
        break;
      case "token_count":
        if (!state.isCopiedTurn && isObject(event.rate_limits)) recordRateLimits(state.summary, event.rate_limits, at);
        if (isObject(event.info)) this.#parseTokenCount(event.info, at, emit);
        break;
      default: {
        const execution = event.type === "item_completed" ? asObject(event.item) : event;
        const isExecution =
          execution === event || execution.type === "CommandExecution" || execution.type === "FileChange";
        if (isExecution && !state.isCopiedTurn && !this.#skipsDetail)
          emitExecutionOutcomeEvents(state.calls, execution, this.#getCallSite(at), emit);
      }
    }
  }

  #beginTurn(event: JsonObject, at: number, emit: EmitEvent): void {
    const { state } = this;
    const id = asIdentifier(event.turn_id);
    const copied = state.copiedFrom === null ? false : isTurnOlderThanThread(id, state.summary.id);
    if (copied === false) state.copiedFrom = null;
    state.isCopiedTurn = copied === true || id?.startsWith("external-import-turn-") === true;
    state.summary.window = asPositiveNumber(event.model_context_window) ?? state.summary.window;
    state.summary.turnInProgress = !state.isCopiedTurn;
    // An older CLI, which writes no records, may append this turn.
    state.hasUsageRecords = false;
    state.calls.script = null;
    state.turnRequests = 0;
    state.tokenCounts.previousAt = at;
    state.pendingSentAt = null;
    state.sentAt = at;
    if (state.isCopiedTurn) return;
    const cause = state.summary.parent === null ? null : asIdentifier(event.root_turn_id);
    beginTurn(state.summary, id ?? String(at), { at, name: id, cause }, emit);
  }

  #parseResponseItem(item: JsonObject, at: number, emit: EmitEvent): void {
    const { state } = this;
    const isOutput = item.type === "message" ? item.role === "assistant" : !isToolOutput(item.type);
    if (state.tokenCounts.items !== "output") state.tokenCounts.items = isOutput ? "output" : "input";
    if (isBilledWebSearch(item)) state.webSearches++;
    if (item.type === "message") {
      if (item.role === "assistant") state.replyBytes += summarizeContent(item.content).bytes;
    } else if (isToolOutput(item.type)) {
      if (!state.isCopiedTurn)
        recordPullRequest(state.summary, findCreatedPullRequestName(state.calls, item), state.branch, at);
      state.sentAt = at;
      emitResultEvents(state.calls, item, emit);
    } else {
      // Some CLIs report a response's usage only after its tools have run.
      state.pendingSentAt ??= state.sentAt;
      this.#beginTurnIfNone(at, emit);
      if (!state.hasTurnMarkers) state.summary.turnInProgress = true;
      state.toolBytes += countTextBytes(item.arguments ?? item.input ?? item.action);
      if (this.#skipsDetail) trackPullRequestCall(state.calls, item);
      else emitCallEvents(state.calls, item, this.#getCallSite(at), emit);
    }
  }

  #parseUsageRecord(record: JsonObject, at: number, emit: EmitEvent): void {
    const { state } = this;
    if (!isObject(record.usage)) throw new DamagedRecordError();
    state.hasUsageRecords = true;
    state.tokenCounts.lastRecord = getUsageSignature(record.usage);
    if ((record.thread_id ?? state.summary.id) !== state.summary.id) return;
    const id = asIdentifier(record.response_id) ?? `${at} ${state.tokenCounts.lastRecord}`;
    const request = this.#buildRequest(record.usage, asIdentifier(record.model), at);
    this.#emitRequest({ type: "request", id, copiedFromThread: state.copiedFrom, isLikelyCopy: false, request }, emit);
  }

  /** The fallback for CLIs with no usage records. Its lines repeat, so each running total counts once. */
  #parseTokenCount(info: JsonObject, at: number, emit: EmitEvent): void {
    const { state } = this;
    const { summary } = state;
    const count = consumeTokenCountLine(state.tokenCounts, info, at);
    const { id, usage } = count;
    const tokens = parseTokens(usage);
    summary.window = asPositiveNumber(info.model_context_window) ?? summary.window;

    if (getPromptSize(tokens) + tokens.output === 0) {
      // After a compaction or a rollback, this total alone is set: the CLI's estimate of the new context.
      const context = readTokenCount(usage.total_tokens);
      if (summary.contextState && context > 0)
        summary.contextState = { ...summary.contextState, context, estimated: true };
    } else if (count.isRepeat || state.hasUsageRecords || state.isCopiedTurn) {
      emit({ type: "uncounted", id });
    } else if (count.hasUnknownBaseline) {
      if (!count.isLikelyCopy) throw new DamagedRecordError();
    } else {
      const originId = state.copiedFrom ?? (count.mayRepeatOrigin ? state.tokenCounts.origin?.threadId : undefined);
      // A later file of the same thread shares its ids, so a repeated total is not counted again.
      const copiedFromThread = originId === undefined || originId === summary.id ? null : originId;
      const isLikelyCopy = copiedFromThread !== null && count.isLikelyCopy;
      this.#emitRequest(
        { type: "request", id, copiedFromThread, isLikelyCopy, request: this.#buildRequest(usage, null, at) },
        emit,
      );
    }
  }

  #buildRequest(usage: JsonObject, model: string | null, at: number): ApiRequest {
    const { state } = this;
    const tokens = parseTokens(usage);
    if (at === 0) throw new DamagedRecordError();
    const tier = resolveServiceTier(state.tier, model ?? state.model ?? "unknown");
    return {
      at,
      sentAt: Math.min(at, (state.pendingSentAt ?? state.sentAt) || at),
      model: tier.model,
      mode: tier.mode,
      version: state.version,
      branch: state.branch,
      usOnly: false,
      chain: "main",
      tokens,
      context: getPromptSize(tokens) + tokens.output,
      webSearches: state.webSearches,
      thinkingTokens: readTokenCount(usage.reasoning_output_tokens),
      thinkingHidden: false,
      thinkingBytes: 0,
      replyBytes: state.replyBytes,
      toolBytes: state.toolBytes,
      lowerBound: false,
    };
  }

  #emitRequest(event: EventByType<"request">, emit: EmitEvent): void {
    const { state } = this;
    const { id, request } = event;
    const { at } = request;
    this.#beginTurnIfNone(at, emit);
    emit(event);
    state.webSearches = 0;
    state.latest = { id, modelBefore: state.turnRequests++ === 0 ? (state.summary.contextState?.model ?? null) : null };
    state.sentAt = at;
    state.pendingSentAt = null;
    state.replyBytes = 0;
    state.toolBytes = 0;
    advanceContextState(state.summary, request);
  }

  #parseCompaction(record: JsonObject, at: number, emit: EmitEvent): void {
    const { summary, latest } = this.state;
    // Before usage records, only a compaction that wrote its own summary had a counted request.
    const id = asIdentifier(record.compaction_response_id) ?? (record.message ? latest?.id : null);
    // A compaction that a model change forces is sent to the old model, but recorded under the new.
    if (id) emit({ type: "compacting", id, model: id === latest?.id ? latest.modelBefore : null });
    emit({
      type: "compaction",
      id: String(at),
      compaction: { at, contextBefore: summary.contextState?.context ?? null, manual: false },
    });
    if (summary.contextState) summary.contextState = { ...summary.contextState, estimated: true, cachedAt: null };
  }

  #beginTurnIfNone(at: number, emit: EmitEvent): void {
    const { summary } = this.state;
    if (summary.turn === null) beginTurn(summary, String(at), { at, name: null, cause: null }, emit);
  }

  #getCallSite(at: number): CallSite {
    const { summary, copiedFrom, latest } = this.state;
    return { at, cwd: summary.cwd, copiedFromThread: copiedFrom, previousRequestId: latest?.id };
  }
}
