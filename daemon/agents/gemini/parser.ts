import { basename, join } from "node:path";
import type { JsonObject } from "../../base/json.ts";
import { asArray, asIdentifier, asObject, isObject, parseTimestamp } from "../../base/json.ts";
import type { ThreadSummary } from "../../model/events.ts";
import { createThreadSummary, updateThreadTimeRange } from "../../model/thread.ts";
import type { EventSink, SourceFile, TranscriptParser } from "../adapter.ts";
import { countTextBytes, readTokenCount, summarizeContent } from "../sources/fields.ts";
import { ASSUMED_COMPACTED_CONTEXT, splitPromptTokens, ThreadRecorder } from "../sources/thread-recorder.ts";
import type { ToolTable } from "../tool-calls/tool-table.ts";
import { GEMINI_WINDOW, readProjectRoot } from "./project.ts";

const TOOLS: ToolTable = {
  read: ["read_file", "read_many_files"],
  search: ["grep_search", "search_file_content", "glob", "list_directory"],
  edit: ["replace", "write_file"],
  shell: ["run_shell_command"],
  question: ["ask_user"],
  agent: ["invoke_agent"],
};
const FINAL_STATUSES: unknown[] = ["success", "error", "cancelled"];

export interface GeminiState {
  summary: ThreadSummary;
  hasHeader: boolean;
  /** After a compression's summary, the kept messages are repeated under new ids. */
  isInKeptMessages: boolean;
  /** A call's line is written again with each change of status, perhaps after a later request's. */
  lastRequestAt: number;
}

export class GeminiParser implements TranscriptParser<GeminiState> {
  readonly recordPrefix = '{"id":"';
  readonly state: GeminiState;
  formatWarning: string | null = null;

  constructor({ root, path }: SourceFile, savedState: GeminiState | undefined) {
    const [project = "", , ...names] = path.slice(root.length + 1).split("/");
    const summary = createThreadSummary("gemini", basename(path).replace(/\.jsonl?$/, ""), names.at(-2) ?? null);
    this.state = savedState ?? { summary, hasHeader: false, isInKeptMessages: false, lastRequestAt: 0 };
    this.state.summary.cwd ??= readProjectRoot(join(root, project));
    this.state.summary.window = GEMINI_WINDOW;
  }

  canSkipLine = (prefix: string): boolean => /^\{"\$set":\{"lastUpdated":"[^"]*"\}\}$/.test(prefix);

  mayHoldUsage = (prefix: string): boolean => !/^\{"\$patch"|"type":"(user|info)"/.test(prefix);

  parseRecord(record: JsonObject, sink: EventSink): void {
    const { state } = this;
    const sessionId = asIdentifier(record.sessionId);
    if (sessionId !== null && !state.hasHeader) {
      state.summary.id = sessionId;
      state.hasHeader = true;
      updateThreadTimeRange(state.summary, parseTimestamp(record.startTime));
    }
    if (!state.hasHeader) this.formatWarning = "a Gemini CLI session has no header";
    const thread = new ThreadRecorder(state.summary, sink, TOOLS);
    // Earlier versions write whole histories, as a document or in `$set`.
    const history = record.messages ?? asObject(record.$set).messages;
    for (const message of asArray(history)) this.#recordMessage(asObject(message), thread);
    if (history !== undefined || asObject(record.$patch).removeIds) state.isInKeptMessages = false;
    if ("$rewindTo" in record) state.summary.turnInProgress = false;
    this.#recordMessage(record, thread);
  }

  reportThreads(sink: EventSink): void {
    sink.updateThread(this.state.summary);
  }

  #recordMessage(message: JsonObject, thread: ThreadRecorder): void {
    const { state } = this;
    const id = asIdentifier(message.id);
    if (id === null) return;
    const at = updateThreadTimeRange(state.summary, parseTimestamp(message.timestamp));
    if (message.type === "gemini" && isObject(message.tokens))
      this.#recordResponseAndToolCalls(id, at, message, thread);
    if (message.type !== "user" || state.isInKeptMessages) return;
    const { opening } = summarizeContent(message.content);
    if (opening.startsWith("<state_snapshot>")) {
      thread.addCompaction(id, at, !state.summary.turnInProgress, ASSUMED_COMPACTED_CONTEXT);
      state.isInKeptMessages = true;
    } else if (
      !opening.startsWith("<session_context>") &&
      !asArray(message.content).some((part) => "functionResponse" in asObject(part))
    )
      thread.beginTurn(id, at);
  }

  #recordResponseAndToolCalls(id: string, at: number, message: JsonObject, thread: ThreadRecorder): void {
    const { state } = this;
    const { summary } = state;
    const usage = asObject(message.tokens);
    if (usage.input === undefined) this.formatWarning = "a Gemini CLI response has tokens with no input count";
    const calls = asArray(message.toolCalls).map(asObject);
    const thoughts = readTokenCount(usage.thoughts);
    const prompt = readTokenCount(usage.input) + readTokenCount(usage.tool);
    const { contextState } = summary;
    thread.addRequest({
      ...{ ids: [id], at, model: asIdentifier(message.model), thinkingTokens: thoughts },
      tokens: splitPromptTokens(prompt, usage.cached, 0, readTokenCount(usage.output) + thoughts),
      isCopy: at < (summary.firstAt ?? 0),
      replyBytes: countTextBytes(message.content),
      toolBytes: countTextBytes(calls.map(({ args }) => args)),
      // The requests that choose a model or compress the context are billed, and never logged.
      lowerBound: true,
    });
    if (at < state.lastRequestAt) summary.contextState = contextState;
    else summary.turnInProgress = calls.some(({ name }) => name !== "complete_task");
    state.lastRequestAt = Math.max(state.lastRequestAt, at);
    state.isInKeptMessages = false;
    for (const call of calls) {
      thread.addCall(call.id, at, call.name, call.args, id);
      const responses = asArray(call.result).map((part) => asObject(asObject(part).functionResponse).response);
      if (FINAL_STATUSES.includes(call.status)) thread.addResult(call.id, call.status === "success", responses);
    }
  }
}
