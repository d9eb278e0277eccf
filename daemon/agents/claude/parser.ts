import { getPromptSize } from "../../../proto/prompt-size.ts";
import type { ByteString } from "../../base/byte-string.ts";
import type { JsonObject } from "../../base/json.ts";
import {
  asArray,
  asIdentifier,
  asObject,
  asPositiveNumber,
  asString,
  isObject,
  parseTimestamp,
} from "../../base/json.ts";
import { memoizeLast } from "../../base/memoize-last.ts";
import { parsePullRequestName } from "../../base/repository-names.ts";
import type { ApiRequest, Chain, EmitEvent, ThreadSummary, TranscriptEvent } from "../../model/events.ts";
import {
  advanceContextState,
  beginTurn,
  createThreadSummary,
  recordPullRequest,
  updateThreadTimeRange,
} from "../../model/thread.ts";
import type { EventSink, TranscriptParser } from "../adapter.ts";
import { DamagedRecordError, summarizeContent } from "../sources/fields.ts";
import { recordErrorIfRejection } from "./api-errors.ts";
import { classifyUserLine, getReportingSubagentFileName } from "./prompts.ts";
import type { PendingResponse, RecentResponses } from "./responses.ts";
import {
  addContentBlockSizes,
  addPendingResponse,
  addTokenCountsId,
  detectRepeatOrRecordResponse,
  findPendingResponse,
} from "./responses.ts";
import { classifyToolCall } from "./tools.ts";
import { getProjectSlug, parseTranscriptPath } from "./transcript-path.ts";
import { parseExtraIterations, parseReportedTotals, parseRequest } from "./usage.ts";

export interface ClaudeState {
  summary: ThreadSummary;
  /** The turn has ended, so a request with no prompt before it begins a new turn. */
  isTurnOver: boolean;
  sentAt: number;
  /** The first request's prompt: the system prompt and tools, which a compaction's own estimate leaves out. */
  fixedPromptTokens: number | null;
  /** The most recent responses. More than one is open at a time when subagents are logged inline. */
  pendingResponses: PendingResponse[];
  recentResponses: RecentResponses;
  /** The model of the call under way in a `calls.jsonl.record`. */
  callModel: string | null;
  branch: string | null;
}

const PARSED_TYPES = /^(user|assistant|system|progress|api-request|cost-state|pr-link|queue-operation|attachment)$/;
/** Matches the first key that is the record's `type` or has an object value. */
const RECORD_HEAD = /^\{(?:"\w+":(?:"[^"\\]*"|null|true|false),)*?"(?:type":"([\w-]+)"|(\w+)":\{)/;
const IGNORED_PROGRESS = /^,"data":\{"type":"(hook|bash|mcp)_progress"/;
const TOOL_RESULT = /^,"message":\{"role":"user","content":\[\{"(tool_use_id":"|type":"tool_result")/;
/** `rest` is the text after the match. */
const matchRecordHead = memoizeLast((prefix: string) => {
  const match = RECORD_HEAD.exec(prefix);
  return { type: match?.[1], nested: match?.[2], rest: prefix.slice(match?.[0].length) };
});

const TIMESTAMP_KEY = '"timestamp":"';
const ABRIDGED_RESULT = { content: [{ type: "tool_result", tool_use_id: "abridged" }] };

const MAX_SUBAGENT_REPORTS = 16;
/** An exit has no timestamp, so it is assumed to be this long after the session's last line. */
const EXIT_DELAY_MS = 1000;

export class ClaudeParser implements TranscriptParser<ClaudeState> {
  readonly recordPrefix = '{"parentUuid":';
  readonly state: ClaudeState;
  #skipsDetail = false;
  readonly #file: ReturnType<typeof parseTranscriptPath>;

  constructor(fileName: string, savedState?: ClaudeState) {
    this.#file = parseTranscriptPath(fileName);
    this.state = savedState ?? {
      summary: createThreadSummary("claude", this.#file.thread, this.#file.parent),
      isTurnOver: true,
      sentAt: 0,
      fixedPromptTokens: null,
      pendingResponses: [],
      recentResponses: [],
      callModel: null,
      branch: null,
    };
  }

  canSkipLine(prefix: string): boolean {
    const { type, nested, rest } = matchRecordHead(prefix);
    if ((type ?? nested) === "attachment") return !this.#file.isCallRecord;
    return type !== undefined && (!PARSED_TYPES.test(type) || (type === "progress" && IGNORED_PROGRESS.test(rest)));
  }

  mayHoldUsage(prefix: string): boolean {
    const { type, nested } = matchRecordHead(prefix);
    if ((type ?? nested) === "attachment") return this.#file.isCallRecord;
    if (type !== undefined) return type === "assistant" || (type === "progress" && !this.canSkipLine(prefix));
    return !prefix.includes('"message":{"role":"user"');
  }

  abridgeDetailLine(prefix: string, line: ByteString): JsonObject | null {
    const { type, rest } = matchRecordHead(prefix);
    if (type !== "user" || this.state.summary.turn === null || !TOOL_RESULT.test(rest)) return null;
    const start = line.indexOf(TIMESTAMP_KEY) + TIMESTAMP_KEY.length;
    if (start < TIMESTAMP_KEY.length) return null;
    const timestamp = line.slice(start, line.indexOf('"', start));
    return { type: "user", isSidechain: prefix.includes('"isSidechain":true'), timestamp, message: ABRIDGED_RESULT };
  }

  reportThreads(sink: EventSink): void {
    sink.updateThread(this.state.summary);
  }

  parseRecord(line: JsonObject, sink: EventSink): void {
    const emit: EmitEvent = (event) => sink.addEvent(this.state.summary.id, event);
    this.#skipsDetail = sink.skipsDetail ?? false;
    if (this.#file.isCallRecord) {
      if (line.type === "attachment") this.#parseModelCall(line, emit);
      return;
    }
    const { state } = this;
    const isSidechain = line.isSidechain === true && !this.#file.isSubagent;
    switch (line.type) {
      case "assistant":
        this.#parseAssistantRecord(line, line, isSidechain, emit);
        break;
      case "user":
        this.#parseUserRecord(line, line, isSidechain, emit);
        break;
      case "progress": {
        const nested = asObject(asObject(line.data).message);
        if (nested.type === "assistant") this.#parseAssistantRecord(nested, line, true, emit);
        if (nested.type === "user") this.#parseUserRecord(nested, line, true, emit);
        break;
      }
      case "system":
        if (!isSidechain) this.#parseSystemRecord(line, emit);
        break;
      case "api-request":
        state.sentAt = this.#updateSummaryAndGetTime(line);
        break;
      // A fork starts with these lines. They are newer than the history that it copies, so they date the file.
      case "queue-operation":
        this.#updateSummaryAndGetTime(line);
        break;
      case "pr-link":
        recordPullRequest(
          state.summary,
          parsePullRequestName(asString(line.prUrl) ?? ""),
          state.branch,
          parseTimestamp(line.timestamp) ?? state.summary.lastAt,
        );
        break;
      case "cost-state":
        state.summary.reportedTotals = parseReportedTotals(line);
        // It is written as the CLI exits, even on SIGTERM, which ends the turn and every subagent.
        state.summary.turnInProgress = false;
        state.summary.subagentReports = [["", state.summary.lastAt + EXIT_DELAY_MS]];
        break;
    }
  }

  /** Updates the thread summary from the fields that any line has. Returns the line's time. */
  #updateSummaryAndGetTime(line: JsonObject): number {
    const { summary } = this.state;
    if (this.#file.isSubagent) summary.parent ??= asIdentifier(line.sessionId);
    const cwd = asString(line.cwd);
    // A line's cwd follows the agent's shell. The project is the cwd whose slug names the transcript's directory.
    if (cwd && cwd !== summary.cwd && (!summary.cwd || getProjectSlug(cwd) === this.#file.slug)) summary.cwd = cwd;
    return updateThreadTimeRange(summary, parseTimestamp(line.timestamp));
  }

  /** `record` is the line itself, or the one nested in a `progress` line. */
  #parseAssistantRecord(record: JsonObject, line: JsonObject, isSidechain: boolean, emit: EmitEvent): void {
    const { state } = this;
    const { summary } = state;
    const body = asObject(record.message);
    const at = this.#updateSummaryAndGetTime(line);
    if (body.model === "<synthetic>") {
      if (isSidechain) return;
      summary.turnInProgress = false;
      recordErrorIfRejection(summary, record);
      return;
    }
    if (body.usage === undefined) return;
    const id = asIdentifier(body.id) ?? asIdentifier(record.requestId) ?? asIdentifier(record.uuid);
    if (!id || at === 0 || !isObject(body.usage)) throw new DamagedRecordError();

    const chain: Chain = isSidechain ? "side" : "main";
    const sentAt = isSidechain ? at : Math.min(at, state.sentAt || at);
    const request = parseRequest(line, body.usage, asIdentifier(body.model) ?? "unknown", chain, at, sentAt);
    const extras = parseExtraIterations(line, body.usage, request);
    const pending = findPendingResponse(state.pendingResponses, id, record, request);
    if (!pending && (isSidechain ? summary.turn === null : state.isTurnOver)) this.#beginTurn(line, at, emit);
    const message = pending ?? addPendingResponse(state.pendingResponses, id, record, request);
    if (pending && !record.requestId) addTokenCountsId(pending, request);
    message.isStreaming = !body.stop_reason;
    message.hasStopped ||= !message.isStreaming;

    const blocks = asArray(body.content).map(asObject);
    const lineId = asIdentifier(record.uuid);
    if (lineId === null || lineId !== message.lastLine) addContentBlockSizes(message, blocks);
    message.lastLine = lineId;
    request.sentAt = message.sentAt;
    request.thinkingHidden = blocks.some(({ type, thinking }) => type === "redacted_thinking" || thinking === "");
    request.thinkingBytes = message.thinkingBytes;
    request.replyBytes = message.replyBytes;
    request.toolBytes = message.toolBytes;
    request.lowerBound = !body.stop_reason || request.tokens.output <= 1;

    const isFromOtherSession = !this.#file.isSubagent && line.sessionId !== undefined && line.sessionId !== summary.id;
    const isMarkedCopy = record !== line || line.forkedFrom !== undefined || isFromOtherSession;
    emit(createRequestEvent(message.ids, request, isMarkedCopy));
    for (const [index, extra] of extras) {
      emit(
        createRequestEvent(
          message.ids.map((messageId) => `${messageId}#${index}`),
          extra,
          isMarkedCopy,
        ),
      );
    }
    for (const block of blocks) {
      const callId = block.type === "tool_use" ? asIdentifier(block.id) : null;
      if (!callId || this.#skipsDetail) continue;
      const tool = asIdentifier(block.name) ?? "unknown";
      const effect = classifyToolCall(tool, asObject(block.input), asString(line.cwd) ?? summary.cwd);
      emit({
        type: "call",
        id: callId,
        at,
        name: tool,
        effect,
        requestId: message.ids[0] ?? id,
        copiedFromThread: null,
      });
    }
    if (isSidechain) return;

    if (!detectRepeatOrRecordResponse(state.recentResponses, message, at, summary.contextState?.at ?? 0))
      advanceContextState(summary, request);
    state.branch = request.branch;
    state.fixedPromptTokens ??= asPositiveNumber(getPromptSize(request.tokens));
    if (!pending) state.sentAt = 0;
    // Older CLIs leave stop_reason null. There, a response that ends in text is the last of its turn.
    summary.turnInProgress = body.stop_reason
      ? body.stop_reason === "tool_use" || body.stop_reason === "pause_turn"
      : message.toolBytes > 0 || blocks.at(-1)?.type !== "text";
    state.isTurnOver = !summary.turnInProgress && !request.lowerBound;
  }

  #parseUserRecord(record: JsonObject, line: JsonObject, isSidechain: boolean, emit: EmitEvent): void {
    const { state } = this;
    const at = this.#updateSummaryAndGetTime(line);
    const body = asObject(record.message).content;
    for (const response of state.pendingResponses) response.isStreaming = false;
    let resultCount = 0;
    for (const block of asArray(body).map(asObject)) {
      const id = block.type === "tool_result" ? asIdentifier(block.tool_use_id) : null;
      if (!id) continue;
      const { opening, bytes, media } = summarizeContent(block.content);
      const ok = block.is_error !== true;
      emit({ type: "result", id, result: { ok, exited: !ok && opening.startsWith("Exit code"), bytes, media } });
      resultCount++;
    }
    if (isSidechain) return;

    const text = resultCount > 0 ? "" : summarizeContent(body).opening;
    const kind = resultCount > 0 ? "notice" : classifyUserLine(line, text);
    const reporter = kind === "notice" ? getReportingSubagentFileName(line, text) : null;
    if (reporter)
      state.summary.subagentReports = [
        ...state.summary.subagentReports.slice(1 - MAX_SUBAGENT_REPORTS),
        [reporter, at],
      ];
    state.sentAt = at;
    if (kind === "filler") return;
    state.isTurnOver = kind === "interrupt";
    state.summary.turnInProgress = kind === "prompt" || kind === "notice";
    if (kind === "prompt" || kind === "command" || state.summary.turn === null) this.#beginTurn(line, at, emit);
  }

  #beginTurn(line: JsonObject, at: number, emit: EmitEvent): void {
    // A subagent's lines carry the id of the user's prompt.
    const prompt = asIdentifier(line.promptId);
    const turn = this.#file.isSubagent ? { at, name: null, cause: prompt } : { at, name: prompt, cause: null };
    beginTurn(this.state.summary, asIdentifier(line.uuid) ?? String(at), turn, emit);
  }

  #parseSystemRecord(line: JsonObject, emit: EmitEvent): void {
    const { summary, fixedPromptTokens: prefix } = this.state;
    const at = this.#updateSummaryAndGetTime(line);
    if (line.subtype === "turn_duration") summary.turnInProgress = false;
    if (line.subtype !== "compact_boundary") return;
    const sizes = asObject(line.compactMetadata);
    const compaction = { at, contextBefore: asPositiveNumber(sizes.preTokens), manual: sizes.trigger === "manual" };
    emit({ type: "compaction", id: asIdentifier(line.uuid) ?? String(at), compaction });
    summary.rejections = null;
    if (!summary.contextState || at < summary.contextState.at) return;
    const context = Math.min(summary.contextState.context, (prefix ?? 0) + (asPositiveNumber(sizes.postTokens) ?? 0));
    summary.contextState = { ...summary.contextState, at, context, estimated: true, cachedAt: null };
  }

  /** A request that the CLI made for itself, such as a compaction: one line when sent, one when answered. */
  #parseModelCall(line: JsonObject, emit: EmitEvent): void {
    const { state } = this;
    const call = asObject(line.attachment);
    const at = this.#updateSummaryAndGetTime(line);
    if (call.sent !== undefined) {
      state.callModel = asIdentifier(asObject(call.sent).model);
      state.sentAt = at;
    }
    const completion = asObject(call.came);
    const id = asIdentifier(completion.requestId) ?? asIdentifier(line.uuid);
    if (!id || !isObject(completion.usage)) return;
    const sentAt = state.sentAt || at;
    const chain = call.source === "compact" ? "compaction" : "side";
    const request = parseRequest(line, completion.usage, state.callModel ?? "unknown", chain, at, sentAt);
    request.lowerBound = completion.isAborted === true;
    this.#beginTurn(line, sentAt, emit);
    emit(createRequestEvent([id], request, false));
  }
}

function createRequestEvent(ids: string[], request: ApiRequest, isMarkedCopy: boolean): TranscriptEvent {
  return { type: "shared", ids: [...ids], isMarkedCopy, request };
}
