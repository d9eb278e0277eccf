import { basename } from "node:path";
import type { Tokens } from "../../../proto/usage.ts";
import type { JsonObject } from "../../base/json.ts";
import { asArray, asIdentifier, asObject, asPositiveNumber, asString, parseTimestamp } from "../../base/json.ts";
import { prefixNonMeteredProvider } from "../../model/billing.ts";
import type { Chain, ThreadSummary } from "../../model/events.ts";
import { createThreadSummary, updateThreadTimeRange } from "../../model/thread.ts";
import type { EventSink, TranscriptParser } from "../adapter.ts";
import { joinModelReference } from "../config/model-reference.ts";
import { DamagedRecordError, readTokenCount } from "../sources/fields.ts";
import { ASSUMED_COMPACTED_CONTEXT, countBytesByPartKind, ThreadRecorder } from "../sources/thread-recorder.ts";
import type { ToolTable } from "../tool-calls/tool-table.ts";

const LATEST_VERSION = 3;
const TOOLS: ToolTable = {
  read: ["read"],
  search: ["grep", "find", "ls"],
  edit: ["edit", "write"],
  shell: ["bash"],
  agent: ["subagent"],
};

export interface PiState {
  summary: ThreadSummary;
}

/** One line of a session. */
interface Entry {
  /** Its own id is too short to be unique, so this includes its time. Version 1 has none until Pi migrates the file. */
  key: string | null;
  /** Which of the requests inside it this is, for a tool's children. */
  suffix: string;
  at: number;
  isCopy: boolean;
  thread: ThreadRecorder;
}

export class PiParser implements TranscriptParser<PiState> {
  readonly recordPrefix = '{"type":"message","id":"';
  readonly state: PiState;
  formatWarning: string | null = null;

  constructor(path: string, savedState: PiState | undefined) {
    const id = basename(path, ".jsonl").replace(/^[^_]*_/, "");
    this.state = savedState ?? { summary: createThreadSummary("pi", id, null) };
  }

  canSkipLine = (prefix: string): boolean => /^\{"type":"message",[^{]*"message":\{"role":"system"/.test(prefix);

  mayHoldUsage = (prefix: string): boolean => !/"role":"(user|system)"/.test(prefix);

  parseRecord(record: JsonObject, sink: EventSink): void {
    const { summary } = this.state;
    const at = updateThreadTimeRange(summary, parseTimestamp(record.timestamp));
    if (record.type === "session") {
      const version = asPositiveNumber(record.version) ?? 1;
      if (version > LATEST_VERSION) this.formatWarning = `Pi's session format ${version} is not known`;
      summary.id = asIdentifier(record.id) ?? summary.id;
      summary.cwd = asString(record.cwd);
      return;
    }
    const thread = new ThreadRecorder(summary, sink, TOOLS);
    const id = asIdentifier(record.id);
    const entry = { key: id && `${id}@${at}`, suffix: "", at, thread, isCopy: at < (summary.firstAt ?? 0) };
    if (record.type === "message") this.#recordMessage(asObject(record.message), entry);
    else if (record.type === "compaction") {
      recordUsageAsRequest(record, entry, "compaction");
      thread.addCompaction(`${at}`, at, false, ASSUMED_COMPACTED_CONTEXT);
    } else recordUsageAsRequest(record, entry, record.kind === "cache_warm" ? "ping" : "side");
  }

  reportThreads(sink: EventSink): void {
    sink.updateThread(this.state.summary);
  }

  #recordMessage(message: JsonObject, entry: Entry): void {
    const { at, thread } = entry;
    const blocks = asArray(message.content).map(asObject);
    if (message.role === "user") thread.beginTurn(`${at}`, at);
    else if (message.role === "assistant") {
      const id = recordUsageAsRequest(message, entry, "main");
      thread.summary.modelReference = joinModelReference(message.provider, message.model);
      thread.summary.turnInProgress = message.stopReason === "toolUse";
      for (const block of blocks)
        if (block.type === "toolCall") thread.addCall(block.id, at, block.name, block.arguments, id);
    } else if (message.role === "toolResult") {
      const texts = blocks.map(({ text }) => text);
      thread.addResult(message.toolCallId, message.isError !== true, texts, { media: texts.includes(undefined) });
      // A tool's own `usage` covers the children that its details repeat.
      if (message.usage) recordUsageAsRequest(message, entry, "side");
      else
        for (const [index, child] of listSubagentMessages(message).entries())
          recordUsageAsRequest(child, { ...entry, suffix: `#${index}` }, "side");
    }
  }
}

/** The messages of the example subagent extension's children, at any depth. */
const listSubagentMessages = (result: JsonObject): JsonObject[] =>
  asArray(asObject(result.details).results)
    .flatMap((child) => asArray(asObject(child).messages).map(asObject))
    .flatMap((message) => (message.usage ? [message] : listSubagentMessages(message)));

/** Returns the request's id. */
function recordUsageAsRequest(
  record: JsonObject,
  { key, suffix, at, isCopy, thread }: Entry,
  chain: Chain,
): string | null {
  if (record.usage === undefined) return null;
  const usage = asObject(record.usage);
  const tokens = parseTokenCounts(usage);
  // This id is the same before and after a migration.
  const countsId = `${thread.summary.id}@${at}${suffix} ${Object.values(tokens).join()}`;
  const model = asIdentifier(record.model);
  thread.addRequest({
    ...{ ids: key ? [key + suffix, countsId] : [countsId], at, isCopy, chain, tokens },
    sentAt: Math.min(at, asPositiveNumber(record.timestamp) ?? at),
    model: model && prefixNonMeteredProvider(model, asIdentifier(record.provider)),
    thinkingTokens: usage.reasoning === undefined ? null : readTokenCount(usage.reasoning),
    lowerBound: record.stopReason === "error" || record.stopReason === "aborted",
    ...(chain === "main" &&
      countBytesByPartKind(asArray(record.content), ({ thinking, text, arguments: input }) =>
        thinking ? ["thinkingBytes", thinking] : text ? ["replyBytes", text] : ["toolBytes", input],
      )),
  });
  return countsId;
}

function parseTokenCounts(usage: JsonObject): Tokens {
  const cacheWrite1h = readTokenCount(usage.cacheWrite1h);
  const cacheWrite5m = readTokenCount(usage.cacheWrite) - cacheWrite1h;
  if (cacheWrite5m < 0) throw new DamagedRecordError();
  return {
    ...{ input: readTokenCount(usage.input), cacheRead: readTokenCount(usage.cacheRead), cacheWrite5m, cacheWrite1h },
    output: readTokenCount(usage.output),
  };
}
