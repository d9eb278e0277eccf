import { getPromptSize } from "../../../proto/prompt-size.ts";
import type { Tokens } from "../../../proto/usage.ts";
import type { JsonObject } from "../../base/json.ts";
import { asIdentifier, asObject } from "../../base/json.ts";
import type { ApiRequest, ThreadSummary, TranscriptEvent } from "../../model/events.ts";
import { advanceContextState, beginTurn, DEFAULT_LIFETIME, updateThreadTimeRange } from "../../model/thread.ts";
import type { EventSink } from "../adapter.ts";
import type { ToolTable } from "../tool-calls/tool-table.ts";
import { classifyToolCallByTable } from "../tool-calls/tool-table.ts";
import { countTextBytes, DamagedRecordError, readTokenCount } from "./fields.ts";

export interface RecordedRequest extends Partial<Omit<ApiRequest, "model">> {
  /** Unique among all of the agent's sessions. */
  ids: string[];
  at: number;
  model: string | null;
  tokens: Tokens;
  /** The file shows that another thread made it. */
  isCopy?: boolean;
}

/** Turns what a parser finds in one thread into events, and keeps the thread's summary current. */
export class ThreadRecorder {
  readonly summary: ThreadSummary;
  readonly #sink: EventSink;
  readonly #tools: ToolTable;

  constructor(summary: ThreadSummary, sink: EventSink, tools: ToolTable = {}) {
    this.summary = summary;
    this.#sink = sink;
    this.#tools = tools;
  }

  beginTurn(id: string, at: number): void {
    updateThreadTimeRange(this.summary, at);
    this.summary.turnInProgress = true;
    beginTurn(this.summary, id, { at, name: null, cause: null }, (event) => this.#emit(event));
  }

  /** A request with no tokens was not billed, and is ignored. */
  addRequest({ ids, isCopy = false, ...fields }: RecordedRequest): void {
    const context = getPromptSize(fields.tokens) + fields.tokens.output;
    if (context === 0) return;
    const request: ApiRequest = {
      ...{ sentAt: fields.at, version: null, branch: null, mode: "standard", usOnly: false, chain: "main", context },
      ...{ webSearches: 0, thinkingTokens: null, thinkingBytes: 0, replyBytes: 0, toolBytes: 0, lowerBound: false },
      ...fields,
      model: fields.model ?? this.summary.contextState?.model ?? "unknown",
    };
    updateThreadTimeRange(this.summary, request.at);
    const { contextState } = this.summary;
    if (request.chain === "main") advanceContextState(this.summary, request);
    else if (request.chain === "ping" && contextState) contextState.cachedAt = request.sentAt;
    this.#emit({ type: "shared", ids: ids.map((id) => this.#qualifyId(id)), isMarkedCopy: isCopy, request });
  }

  reviseRequest(id: string, tokens: Tokens): void {
    this.#emit({ type: "revision", id: this.#qualifyId(id), tokens });
  }

  /** `requestId` is one of the `ids` of the request that made the call. */
  addCall(id: unknown, at: number, name: unknown, input: unknown, requestId: string | null): void {
    const [callId, toolName] = [asIdentifier(id), asIdentifier(name)];
    if (callId === null || toolName === null || this.#sink.skipsDetail) return;
    this.#emit({
      ...{ type: "call", id: callId, at, name: toolName, copiedFromThread: null },
      effect: classifyToolCallByTable(this.#tools, toolName, asObject(input), this.summary.cwd),
      requestId: requestId === null ? null : this.#qualifyId(requestId),
    });
  }

  addResult(id: unknown, ok: boolean, content: unknown, { exited = false, media = false } = {}): void {
    const callId = asIdentifier(id);
    if (callId !== null)
      this.#emit({ type: "result", id: callId, result: { ok, exited, media, bytes: countTextBytes(content) } });
  }

  /** `contextAfter` is an estimate, until the next request. */
  addCompaction(id: string, at: number, manual: boolean, contextAfter: number): void {
    const { contextState } = this.summary;
    this.#emit({ type: "compaction", id, compaction: { at, manual, contextBefore: contextState?.context ?? null } });
    this.summary.contextState = {
      ...{ at, context: contextAfter, estimated: true, cachedAt: null },
      model: contextState?.model ?? "unknown",
      lifetime: contextState?.lifetime ?? DEFAULT_LIFETIME,
    };
  }

  #qualifyId(id: string): string {
    return `${this.summary.agent}:${id}`;
  }

  #emit(event: TranscriptEvent): void {
    this.#sink.addEvent(this.summary.id, event);
  }
}

/** What remains after a compaction, for an agent that does not log it: its fixed prompt, the summary and recent turns. */
export const ASSUMED_COMPACTED_CONTEXT = 30_000;

/** Tokens from counts in which the cache's reads and writes are part of the prompt. */
export function splitPromptTokens(prompt: number, cacheRead: unknown, cacheWrite: unknown, output: number): Tokens {
  const [read, written] = [readTokenCount(cacheRead), readTokenCount(cacheWrite)];
  if (read + written > prompt || output < 0) throw new DamagedRecordError();
  return { input: prompt - read - written, cacheRead: read, cacheWrite5m: written, cacheWrite1h: 0, output };
}

/** The sizes of a response's parts. `getKind` names the field that a part counts in. */
export function countBytesByPartKind(
  parts: readonly unknown[],
  getKind: (part: JsonObject) => ["thinkingBytes" | "replyBytes" | "toolBytes", content: unknown],
): Pick<ApiRequest, "thinkingBytes" | "replyBytes" | "toolBytes"> {
  const sizes = { thinkingBytes: 0, replyBytes: 0, toolBytes: 0 };
  for (const part of parts) {
    const [kind, content] = getKind(asObject(part));
    sizes[kind] += countTextBytes(content);
  }
  return sizes;
}

export const DISCARDING_SINK: EventSink = { updateThread() {}, addEvent() {} };
