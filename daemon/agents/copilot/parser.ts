import type { JsonObject } from "../../base/json.ts";
import { asArray, asIdentifier, asObject, asPositiveNumber, asString, parseTimestamp } from "../../base/json.ts";
import { prefixNonMeteredProvider } from "../../model/billing.ts";
import type { Chain, ThreadSummary } from "../../model/events.ts";
import { createThreadSummary, recordDirectoryChange, updateThreadTimeRange } from "../../model/thread.ts";
import type { EventSink, TranscriptParser } from "../adapter.ts";
import { readTokenCount } from "../sources/fields.ts";
import { ASSUMED_COMPACTED_CONTEXT, splitPromptTokens, ThreadRecorder } from "../sources/thread-recorder.ts";
import type { ToolTable } from "../tool-calls/tool-table.ts";

const LATEST_VERSION = 1;
const TOOLS: ToolTable = {
  read: ["view"],
  search: ["grep", "rg", "glob"],
  edit: ["edit", "create"],
  patch: ["apply_patch"],
  shell: ["bash"],
  question: ["ask_user"],
  agent: ["task"],
};

export interface CopilotState {
  summary: ThreadSummary;
  /** By `agentId`. Their events are in the session's file. */
  subagents: [agentId: string, summary: ThreadSummary][];
  /** The latest request of each thread, which made the calls that follow it. */
  lastRequests: Record<string, string>;
  version: string | null;
  branch: string | null;
  isOwnKey: boolean;
}

export class CopilotParser implements TranscriptParser<CopilotState> {
  readonly recordPrefix = '{"type":"session.usage_record"';
  readonly state: CopilotState;
  formatWarning: string | null = null;

  constructor(sessionId: string, savedState: CopilotState | undefined) {
    this.state = savedState ?? {
      ...{ summary: createThreadSummary("copilot", sessionId, null), subagents: [], lastRequests: {} },
      ...{ version: null, branch: null, isOwnKey: false },
    };
  }

  canSkipLine = (prefix: string): boolean => /^\{"type":"(system\.message|model\.|assistant\.turn_)/.test(prefix);

  mayHoldUsage = (prefix: string): boolean => !/^\{"type":"(user|system|assistant|tool|model|subagent)\./.test(prefix);

  parseRecord(record: JsonObject, sink: EventSink): void {
    const { state } = this;
    const data = asObject(record.data);
    // A fork copies this event with its timestamp, and gives it a new start time.
    if (record.type === "session.start") updateThreadTimeRange(state.summary, parseTimestamp(data.startTime));
    const summary = this.#getOrCreateThreadSummary(asIdentifier(record.agentId));
    const at = updateThreadTimeRange(summary, parseTimestamp(record.timestamp));
    const thread = new ThreadRecorder(summary, sink, TOOLS);
    const id = asIdentifier(record.id) ?? `${summary.id}@${at}`;
    switch (record.type) {
      case "session.start":
      case "session.resume":
        this.#recordDirectoryBranchAndVersion(data, at);
        break;
      case "session.context_changed":
        this.#recordDirectoryBranchAndVersion({ context: data }, at);
        break;
      case "user.message":
        thread.beginTurn(id, at);
        break;
      case "session.usage_record": {
        const usage = asObject(data.usage);
        // Requests for a title, say, are logged like those of the conversation.
        const isConversation = (asString(usage.interactionType) ?? "conversation-agent").match(/agent$|user$/);
        state.isOwnKey = usage.isByok === true;
        this.#recordUsageAsRequest(thread, id, at, usage, isConversation ? "main" : "side");
        if (!isConversation) break;
        state.lastRequests[summary.id] = id;
        summary.window = asPositiveNumber(usage.maxPromptTokens) ?? summary.window;
        break;
      }
      case "session.compaction_complete":
        if (data.compactionTokensUsed)
          this.#recordUsageAsRequest(thread, id, at, asObject(data.compactionTokensUsed), "compaction");
        if (data.success !== false) {
          const contextAfter = asPositiveNumber(data.postCompactionTokens) ?? ASSUMED_COMPACTED_CONTEXT;
          thread.addCompaction(id, at, data.trigger === "manual", contextAfter);
        }
        break;
      case "assistant.message":
        // A response's usage record is written before it.
        if (summary.contextState === null) this.formatWarning = "a Copilot CLI response has no usage record";
        summary.turnInProgress = asArray(data.toolRequests).length > 0;
        break;
      case "tool.execution_start": {
        const input = typeof data.arguments === "string" ? { input: data.arguments } : data.arguments;
        thread.addCall(data.toolCallId, at, data.toolName, input, state.lastRequests[summary.id] ?? null);
        break;
      }
      case "tool.execution_complete": {
        const exited = Boolean(asObject(data.shellExecution).exitCode);
        thread.addResult(data.toolCallId, data.success === true && !exited, asObject(data.result).content, { exited });
        break;
      }
      case "session.shutdown":
      case "abort":
      case "session.error":
      case "subagent.completed":
      case "subagent.failed":
        summary.turnInProgress = false;
    }
  }

  reportThreads(sink: EventSink): void {
    sink.updateThread(this.state.summary);
    for (const [, summary] of this.state.subagents) sink.updateThread(summary);
  }

  #getOrCreateThreadSummary(agentId: string | null): ThreadSummary {
    const { summary: session, subagents } = this.state;
    if (agentId === null) return session;
    const known = subagents.findLast(([id]) => id === agentId)?.[1];
    if (known) return known;
    const summary = { ...createThreadSummary("copilot", `${session.id}/${agentId}`, session.id), cwd: session.cwd };
    subagents.push([agentId, summary]);
    return summary;
  }

  #recordDirectoryBranchAndVersion(data: JsonObject, at: number): void {
    const { state } = this;
    const version = asPositiveNumber(data.version) ?? LATEST_VERSION;
    if (version > LATEST_VERSION) this.formatWarning = `Copilot CLI's session format ${version} is not known`;
    const context = asObject(data.context);
    const cwd = asString(context.cwd);
    if (cwd !== null) recordDirectoryChange(state.summary, cwd, at);
    state.branch = asIdentifier(context.branch);
    state.version = asIdentifier(data.copilotVersion) ?? state.version;
  }

  #recordUsageAsRequest(thread: ThreadRecorder, id: string, at: number, usage: JsonObject, chain: Chain): void {
    const { summary, version, branch, isOwnKey } = this.state;
    if (usage.inputTokens === undefined) this.formatWarning = "a Copilot CLI usage record has no input count";
    const model = asIdentifier(usage.model);
    const [prompt, output] = [readTokenCount(usage.inputTokens), readTokenCount(usage.outputTokens)];
    thread.addRequest({
      ...{ ids: [id], at, chain, version, branch, isCopy: at < (summary.firstAt ?? 0) },
      sentAt: at - (asPositiveNumber(usage.duration) ?? 0),
      model: model && prefixNonMeteredProvider(model, isOwnKey ? null : "github-copilot"),
      tokens: splitPromptTokens(prompt, usage.cacheReadTokens, usage.cacheWriteTokens, output),
      thinkingTokens: usage.reasoningTokens === undefined ? null : readTokenCount(usage.reasoningTokens),
    });
  }
}
