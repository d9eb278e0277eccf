import type { JsonObject } from "../../base/json.ts";
import { asArray, asIdentifier, asObject, asPositiveNumber, asString, parseTimestamp } from "../../base/json.ts";
import type { ThreadSummary } from "../../model/events.ts";
import { createThreadSummary, recordDirectoryChange, updateThreadTimeRange } from "../../model/thread.ts";
import type { EventSink, TranscriptParser } from "../adapter.ts";
import { readTokenCount } from "../sources/fields.ts";
import {
  ASSUMED_COMPACTED_CONTEXT,
  countBytesByPartKind,
  DISCARDING_SINK,
  ThreadRecorder,
} from "../sources/thread-recorder.ts";
import type { ToolTable } from "../tool-calls/tool-table.ts";
import {
  LoggedRequests,
  parseModelFields,
  parseTelemetryResponse,
  parseUsageMetadataTokens,
} from "./logged-requests.ts";
import type { RecentKeys } from "./request-key.ts";
import { allocateRequestKey } from "./request-key.ts";

const TOOLS: ToolTable = {
  read: ["read_file", "read_many_files"],
  search: ["grep_search", "glob", "list_directory"],
  edit: ["edit", "write_file"],
  shell: ["run_shell_command"],
  question: ["ask_user_question"],
  agent: ["agent", "task"],
};
const COMPRESSED_STATUS = 1;

export interface QwenState {
  /** null in a file of telemetry alone. */
  summary: ThreadSummary | null;
  responseKeys: RecentKeys;
  telemetryKeys: RecentKeys;
  lastRequest: string | null;
  authType: string | null;
}

/** Parses a transcript or its telemetry. Earlier versions write both to one file. */
export class QwenParser implements TranscriptParser<QwenState> {
  readonly recordPrefix = '{"uuid":"';
  readonly state: QwenState;
  formatWarning: string | null = null;
  readonly #logged = new LoggedRequests();

  constructor(savedState: QwenState | undefined) {
    this.state = savedState ?? {
      summary: null,
      responseKeys: [],
      telemetryKeys: [],
      lastRequest: null,
      authType: null,
    };
  }

  canSkipLine = (): boolean => false;

  mayHoldUsage = (prefix: string): boolean => !/"type":"(user|tool_result)"/.test(prefix);

  parseRecord(line: JsonObject, sink: EventSink): void {
    const { state } = this;
    const [sessionId, id, at] = [asIdentifier(line.sessionId), asIdentifier(line.uuid), parseTimestamp(line.timestamp)];
    if (sessionId === null || id === null || at === null) {
      if (line.usageMetadata) this.formatWarning = "a Qwen Code response has no session, id or time";
      return;
    }
    const cwd = asString(line.cwd);
    const origin = { at, version: asIdentifier(line.version), branch: asIdentifier(line.gitBranch) };
    if (line.subtype === "ui_telemetry") {
      const response = parseTelemetryResponse(line);
      if (!response) return;
      const { executionId, tokens, name, authType } = response;
      const ids = [allocateRequestKey(state.telemetryKeys, sessionId, tokens), ...(executionId ? [executionId] : [])];
      this.#logged.add(sink, sessionId, cwd, { ...origin, ...parseModelFields(name, authType), ids, tokens });
      return;
    }

    const agentId = asIdentifier(line.agentId);
    state.summary ??= agentId
      ? createThreadSummary("qwen", `${sessionId}/${agentId}`, sessionId)
      : createThreadSummary("qwen", sessionId, null);
    const { summary } = state;
    updateThreadTimeRange(summary, at);
    if (cwd !== null) recordDirectoryChange(summary, cwd, at);
    const forkedFrom = asIdentifier(asObject(line.forkedFrom).sessionId);
    if (forkedFrom !== null) summary.forkedFrom = forkedFrom;
    // A fork's copies only give it its context.
    const thread = new ThreadRecorder(summary, forkedFrom === null ? sink : DISCARDING_SINK, TOOLS);
    const parts = asArray(asObject(line.message).parts).map(asObject);

    if (line.type === "user" && (agentId !== null || (line.provenance ?? "real_user") === "real_user")) {
      state.authType = asIdentifier(asObject(line.executionContext).authType);
      thread.beginTurn(id, at);
    } else if (line.type === "assistant") {
      if (line.usageMetadata) {
        const usage = asObject(line.usageMetadata);
        if (usage.promptTokenCount === undefined) this.formatWarning = "a Qwen Code response has no prompt count";
        const tokens = parseUsageMetadataTokens(usage);
        state.lastRequest = allocateRequestKey(state.responseKeys, forkedFrom ?? sessionId, tokens);
        summary.window = asPositiveNumber(line.contextWindowSize) ?? summary.window;
        thread.addRequest({
          ...{ ...origin, ...parseModelFields(line.model, state.authType), ids: [state.lastRequest], tokens },
          thinkingTokens: readTokenCount(usage.thoughtsTokenCount) || null,
          ...countBytesByPartKind(parts, ({ thought, text, functionCall }) =>
            functionCall
              ? ["toolBytes", asObject(functionCall).args]
              : [thought ? "thinkingBytes" : "replyBytes", text],
          ),
        });
      }
      const calls = parts.flatMap(({ functionCall }) => (functionCall ? [asObject(functionCall)] : []));
      summary.turnInProgress = calls.length > 0;
      for (const call of calls) {
        // A deferred tool is wrapped in `tool_call`.
        const tool = call.name === "tool_call" ? asObject(call.args) : call;
        thread.addCall(call.id, at, tool.name, tool.args ?? tool.arguments, state.lastRequest);
      }
    } else if (line.type === "tool_result") {
      const isOk = asObject(line.toolCallResult).status === "success";
      for (const result of parts.map(({ functionResponse }) => asObject(functionResponse)))
        thread.addResult(result.id, isOk, result.response);
    } else if (line.subtype === "chat_compression") {
      const { compressionStatus, triggerReason, newTokenCount } = asObject(asObject(line.systemPayload).info);
      if (compressionStatus === COMPRESSED_STATUS)
        thread.addCompaction(
          id,
          at,
          triggerReason === "manual",
          asPositiveNumber(newTokenCount) ?? ASSUMED_COMPACTED_CONTEXT,
        );
    }
  }

  reportThreads(sink: EventSink): void {
    if (this.state.summary) sink.updateThread(this.state.summary);
    this.#logged.reportThreads(sink);
  }
}
