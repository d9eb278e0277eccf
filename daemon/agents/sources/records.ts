import type { ByteString } from "../../base/byte-string.ts";
import { decodeByteString } from "../../base/byte-string.ts";
import type { JsonObject } from "../../base/json.ts";
import { isObject } from "../../base/json.ts";
import { findJsonValueEnd, parseBoundedJson } from "../../base/json-scan.ts";
import type { EventSink, TranscriptParser } from "../adapter.ts";
import { clipLongStrings } from "./clip.ts";

const PREFIX_BYTES = 420;
/** Below this size, clipping costs more than decoding. */
const CLIP_FROM_BYTES = 3000;

/** `lostUsage`: a damaged part may have held a request, so totals that include it are lower bounds. */
export type LineStatus = "intact" | "damaged" | "lostUsage";

/** Parses every complete record on a line. */
export function parseLine(parser: TranscriptParser, line: ByteString, sink: EventSink): LineStatus {
  const prefix = line.slice(0, PREFIX_BYTES);
  if (parser.canSkipLine(prefix) && isOneRecord(parser, line)) return "intact";
  const abridged = sink.skipsDetail ? parser.abridgeDetailLine?.(prefix, line) : null;
  const value =
    abridged && isOneRecord(parser, line)
      ? abridged
      : parseBoundedJson(decodeByteString(line.length < CLIP_FROM_BYTES ? line : clipLongStrings(line)));
  if (isObject(value)) {
    if (tryParseRecord(parser, value, sink)) return "intact";
    return parser.mayHoldUsage(prefix) ? "lostUsage" : "damaged";
  }
  let status: LineStatus = "intact";
  for (const { text, record } of splitRecords(decodeByteString(line), parser.recordPrefix)) {
    if (record && tryParseRecord(parser, record, sink)) continue;
    if (status !== "lostUsage") status = parser.mayHoldUsage(text.slice(0, PREFIX_BYTES)) ? "lostUsage" : "damaged";
  }
  return status;
}

/** Whether a last line that has no newline ends in a complete record. */
export function isCompleteLine(parser: TranscriptParser, line: ByteString): boolean {
  if (!line.endsWith("}")) return false;
  return splitRecords(decodeByteString(line), parser.recordPrefix).every(({ record }) => record !== null);
}

function isOneRecord({ recordPrefix }: TranscriptParser, line: ByteString): boolean {
  // Quotes inside a string are escaped, so this finds only the starts of objects.
  for (let start = line.indexOf('{"', 1); start >= 0; start = line.indexOf('{"', start + 2))
    if (line[start - 1] === "}" || line.startsWith(recordPrefix, start)) return false;
  return line.endsWith("}");
}

/**
 * Two writers or a crash can join records on one line, truncate one, or leave a run of NULs. A damaged part has a null
 * `record`, and ends at the next `recordPrefix` or NUL.
 */
function* splitRecords(line: string, recordPrefix: string): Generator<{ text: string; record: JsonObject | null }> {
  // \s also matches a byte order mark.
  const nextText = /\S/g;
  const nextBoundary = new RegExp(`${RegExp.escape(recordPrefix)}|(?<=\\0)\\{`, "g");
  const findMatchIndex = (pattern: RegExp, from: number) => {
    pattern.lastIndex = from;
    return pattern.exec(line)?.index ?? line.length;
  };
  let isAfterDamage = false;
  let boundary = 0;
  for (let start = findMatchIndex(nextText, 0); start < line.length;) {
    if (boundary <= start) boundary = findMatchIndex(nextBoundary, start + 1);
    // After damage each scan stops at the next boundary, which keeps the total time linear.
    const end: number =
      line[start] === "{" ? findJsonValueEnd(line, start, isAfterDamage ? boundary : line.length) : -1;
    const value = end < 0 ? undefined : parseBoundedJson(line.slice(start, end));
    const record = isObject(value) ? value : null;
    isAfterDamage ||= record === null;
    const next = record ? end : boundary;
    yield { text: line.slice(start, next), record };
    start = findMatchIndex(nextText, next);
  }
}

/** An exception from one record must not stop the following ones from being read. */
function tryParseRecord(parser: TranscriptParser, record: JsonObject, sink: EventSink): boolean {
  try {
    parser.parseRecord(record, sink);
    return true;
  } catch {
    return false;
  }
}
