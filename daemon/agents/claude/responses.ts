import { crc32 } from "node:zlib";
import { getPromptSize } from "../../../proto/prompt-size.ts";
import type { Tokens } from "../../../proto/usage.ts";
import type { JsonObject } from "../../base/json.ts";
import { asObject } from "../../base/json.ts";
import type { ApiRequest } from "../../model/events.ts";
import { countTextBytes } from "../sources/fields.ts";

/** A response is written one content block per line. This accumulates its lines. */
export interface PendingResponse {
  id: string;
  ids: string[];
  prompt: number;
  /** Its last line had no stop reason, and no user line has followed. */
  isStreaming: boolean;
  /** One of its lines had a stop reason. */
  hasStopped: boolean;
  sentAt: number;
  lastLine: string | null;
  thinkingBytes: number;
  replyBytes: number;
  toolBytes: number;
}

const MAX_PENDING_RESPONSES = 4;

export function addContentBlockSizes(message: PendingResponse, blocks: JsonObject[]): void {
  for (const block of blocks) {
    if (block.type === "thinking") message.thinkingBytes += countTextBytes(block.thinking);
    else if (block.type === "text") message.replyBytes += countTextBytes(block.text);
    else if (block.type === "tool_use") message.toolBytes += countTextBytes(block.name) + countTextBytes(block.input);
  }
}

/**
 * Some gateways send no request id and reuse message ids. Then a line continues a response only if that is still
 * streaming, or has an equal prompt.
 */
export function findPendingResponse(
  responses: PendingResponse[],
  id: string,
  record: JsonObject,
  request: ApiRequest,
): PendingResponse | undefined {
  const prompt = getPromptSize(request.tokens);
  return responses.findLast(
    (response) =>
      response.id === id &&
      (!!record.requestId ||
        response.isStreaming ||
        response.prompt === prompt ||
        ((response.prompt === 0 || prompt === 0) && !(response.hasStopped && hasNoStopReason(record)))),
  );
}

export function addPendingResponse(
  responses: PendingResponse[],
  id: string,
  record: JsonObject,
  request: ApiRequest,
): PendingResponse {
  const { tokens, at, sentAt } = request;
  const prompt = getPromptSize(tokens);
  // A fork's copy keeps the time of the original, and its counts too unless it was zeroed.
  const ids = record.requestId
    ? [id]
    : [
        ...(prompt > 0 && !(hasNoStopReason(record) && tokens.output <= 1) ? [buildTokenCountsId(id, tokens)] : []),
        `${id}@${at}`,
      ];
  const response = {
    id,
    ids,
    prompt,
    isStreaming: true,
    hasStopped: false,
    sentAt,
    lastLine: null,
    thinkingBytes: 0,
    replyBytes: 0,
    toolBytes: 0,
  };
  if (responses.push(response) > MAX_PENDING_RESPONSES) responses.shift();
  return response;
}

/** A copy may hold only a later line of the response, whose counts can differ from the first line's. */
export function addTokenCountsId(response: PendingResponse, { tokens }: ApiRequest): void {
  const countsId = buildTokenCountsId(response.id, tokens);
  if (getPromptSize(tokens) === 0 || response.ids.includes(countsId)) return;
  response.ids.push(countsId);
  response.prompt = getPromptSize(tokens);
}

/** Its counts may be a placeholder that every response shares. */
const hasNoStopReason = (record: JsonObject) => !asObject(record.message).stop_reason;

const buildTokenCountsId = (id: string, tokens: Tokens) =>
  `${id} ${tokens.input} ${tokens.cacheRead} ${getPromptSize(tokens)}`;

export type RecentResponses = [idChecksum: number, at: number][];

const MAX_RECENT_RESPONSES = 64;

/**
 * Whether a line repeats an old response, as a compaction may make it do. A new response is also dated before
 * `latestAt` if the clock was set back, so the ids decide as far back as they are kept. Records a new response.
 */
export function detectRepeatOrRecordResponse(
  recent: RecentResponses,
  { ids }: PendingResponse,
  at: number,
  latestAt: number,
): boolean {
  const checksum = crc32(ids[0] ?? "");
  if (recent.at(-1)?.[0] === checksum) return at < latestAt;
  const isOlderThanKept = recent.length === MAX_RECENT_RESPONSES && recent.every(([, recentAt]) => at < recentAt);
  if (at < latestAt && (isOlderThanKept || recent.some(([recentChecksum]) => recentChecksum === checksum))) return true;
  if (recent.push([checksum, at]) > MAX_RECENT_RESPONSES) recent.shift();
  return false;
}
