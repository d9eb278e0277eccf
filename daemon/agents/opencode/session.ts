import { MINUTE } from "../../../proto/duration.ts";
import type { Tokens } from "../../../proto/usage.ts";
import { asArray, asIdentifier, asObject, asPositiveNumber } from "../../base/json.ts";
import { prefixNonMeteredProvider } from "../../model/billing.ts";
import { mapTokenKinds } from "../../model/price.ts";
import { createThreadSummary, updateThreadTimeRange } from "../../model/thread.ts";
import type { EventSink } from "../adapter.ts";
import { joinModelReference } from "../config/model-reference.ts";
import { DamagedRecordError, readTokenCount } from "../sources/fields.ts";
import {
  ASSUMED_COMPACTED_CONTEXT,
  countBytesByPartKind,
  DISCARDING_SINK,
  ThreadRecorder,
} from "../sources/thread-recorder.ts";
import type { ToolTable } from "../tool-calls/tool-table.ts";
import type { Message } from "./schemas.ts";

const TOOLS: ToolTable = {
  read: ["read"],
  search: ["grep", "glob", "list"],
  edit: ["edit", "write", "multiedit"],
  patch: ["apply_patch", "patch"],
  shell: ["bash", "shell"],
  question: ["question"],
  agent: ["task", "subagent"],
};
/** OpenCode 2 adds the request for a title to the session's totals, and does not say which model answered. */
const TITLE_MODEL = "opencode-title-model";

const SETTLING_MS = MINUTE;

export interface SessionRow
  extends Record<`tokens_${"input" | "output" | "reasoning" | "cache_read" | "cache_write"}`, number> {
  rowid: number;
  id: string;
  parent_id: string | null;
  fork_session_id?: string | null;
  directory: string;
  version: string;
  time_created: number;
  time_updated: number;
  /** It began in version 1. */
  is_migrated: number;
}

/** Reports a session's `messages`, which begin at a prompt. `isWhole`: that is its first. */
export function recordSessionMessages(
  session: SessionRow,
  messages: Iterable<Message>,
  { version, isWhole }: { version: 1 | 2; isWhole: boolean },
  sink: EventSink,
): { bytes: number; isDamaged: boolean; awaitsTitle: boolean } {
  const summary = { ...createThreadSummary("opencode", session.id, session.parent_id), cwd: session.directory };
  if (session.fork_session_id) Object.assign(summary, { forkedFrom: session.fork_session_id });
  updateThreadTimeRange(summary, session.time_created);
  const own = new ThreadRecorder(summary, sink, TOOLS);
  // A fork's copies have new ids, and predate it. They only give it its context.
  const copies = new ThreadRecorder(summary, DISCARDING_SINK);
  const isVersion1 = version === 1 || session.is_migrated === 1;
  let unlogged = {
    ...{ input: session.tokens_input, cacheRead: session.tokens_cache_read, cacheWrite5m: session.tokens_cache_write },
    ...{ cacheWrite1h: 0, output: session.tokens_output + session.tokens_reasoning },
  };
  // Version 1 does not record the request for a title, and neither version a stream that was dropped.
  let hasUnloggedRequest = isVersion1 && isWhole && session.parent_id === null;
  let [bytes, isDamaged, isIdle, firstPromptAt] = [0, false, false, 0];

  for (const message of messages) {
    const { id, type, createdAt, data } = message;
    const isCopy = createdAt < session.time_created;
    const thread = isCopy ? copies : own;
    bytes += message.bytes;
    updateThreadTimeRange(summary, createdAt);
    if (type !== "other") isIdle = type === "idle";
    if (type === "idle") summary.turnInProgress = false;
    else if (type === "prompt") {
      thread.beginTurn(id, createdAt);
      if (!isCopy) firstPromptAt ||= createdAt;
    } else if (type !== "other") {
      try {
        const tokens = recordResponseAndToolCalls(thread, session, message, hasUnloggedRequest);
        if (tokens && !isCopy) unlogged = mapTokenKinds((kind) => unlogged[kind] - tokens[kind]);
        if (!isCopy) hasUnloggedRequest = tokens ? false : hasUnloggedRequest || data.finish === "error";
      } catch (error) {
        if (!(error instanceof DamagedRecordError)) throw error;
        isDamaged = true;
      }
    }
  }
  // While a session is being written, its totals may be ahead of its rows.
  const isSettled = isIdle || Date.now() - Math.max(session.time_updated, summary.lastAt) > SETTLING_MS;
  if (!isVersion1 && isWhole && isSettled && Object.values(unlogged).every((count) => count >= 0)) {
    const at = firstPromptAt || session.time_created;
    own.addRequest({ ids: [`${session.id} title`], at, model: TITLE_MODEL, tokens: unlogged, chain: "side" });
    own.reviseRequest(`${session.id} title`, unlogged);
  }
  sink.updateThread(summary);
  return { bytes, isDamaged, awaitsTitle: !isVersion1 && isWhole && !isIdle };
}

/** Returns its tokens; null if it has not ended, or was not billed. */
function recordResponseAndToolCalls(
  thread: ThreadRecorder,
  session: SessionRow,
  { id, type, createdAt, data, parts }: Message,
  followsUnloggedRequest: boolean,
): Tokens | null {
  const { summary } = thread;
  const tokens = parseTokenCounts(data.tokens);
  const completedAt = asPositiveNumber(asObject(data.time).completed);
  if (type === "assistant")
    summary.turnInProgress = !data.error && (completedAt === null || data.finish === "tool-calls");
  if (Object.values(tokens).every((count) => count === 0)) return null;
  const at = completedAt ?? createdAt;
  const { id: modelId = data.modelID, providerID = data.providerID } = asObject(data.model);
  const model = asIdentifier(modelId);
  // Only version 2 has `data.model`, and a limit that can be set on its own.
  if (type === "assistant") summary.modelReference = joinModelReference(providerID, asObject(data.model).id);
  thread.addRequest({
    ...{ ids: [id], at, sentAt: createdAt, tokens, version: asIdentifier(session.version) },
    model: model && prefixNonMeteredProvider(model, asIdentifier(providerID)),
    chain: type === "compaction" ? "compaction" : "main",
    thinkingTokens: readTokenCount(asObject(data.tokens).reasoning) || null,
    lowerBound: followsUnloggedRequest || parts.filter((part) => part.type === "step-start").length > 1,
    ...countBytesByPartKind(parts, ({ type, text, state }) =>
      type === "tool"
        ? ["toolBytes", asObject(state).input]
        : [type === "reasoning" ? "thinkingBytes" : "replyBytes", text],
    ),
  });
  if (type === "compaction" && !data.error && (data.status ?? "completed") === "completed")
    thread.addCompaction(id, at, data.reason === "manual", ASSUMED_COMPACTED_CONTEXT);
  for (const part of parts.filter(({ type }) => type === "tool")) {
    const { status, input, output, content, metadata } = asObject(part.state);
    const callId = part.callID ?? part.id;
    const exited = Boolean(asObject(metadata).exit);
    thread.addCall(callId, at, part.tool ?? part.name, input, id);
    const text = output ?? asArray(content).map((block) => asObject(block).text);
    if (status === "completed" || status === "error")
      thread.addResult(callId, status === "completed" && !exited, text, { exited });
  }
  return tokens;
}

function parseTokenCounts(value: unknown): Tokens {
  const usage = asObject(value);
  const { read, write } = asObject(usage.cache);
  const [input, cacheRead, cacheWrite5m] = [readTokenCount(usage.input), readTokenCount(read), readTokenCount(write)];
  const output = readTokenCount(usage.output);
  // Earlier versions left reasoning inside the output, which the total shows.
  const includesReasoning = usage.total === input + cacheRead + cacheWrite5m + output;
  const reasoning = includesReasoning ? 0 : readTokenCount(usage.reasoning);
  return { input, cacheRead, cacheWrite5m, cacheWrite1h: 0, output: output + reasoning };
}
