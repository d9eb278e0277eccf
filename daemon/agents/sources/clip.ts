import type { ByteString } from "../../base/byte-string.ts";

// Most of a transcript is tool output, of which only the size matters. Clipping replaces each long string by its prefix
// and its size before the line is decoded, and leaves the structure for JSON.parse to check.

interface Clipped {
  head: string;
  clippedBytes: number;
}

/** A text of up to this many bytes is never clipped. */
export const MAX_UNCLIPPED_BYTES = 512;
const HEAD_BYTES = 400;

/** Keys whose values no parser needs in full. */
const CLIPPABLE_KEYS = new Set([
  ...["content", "text", "thinking", "signature", "encrypted_content", "data", "base64", "image_url", "prompt"],
  ...["output", "stdout", "stderr", "aggregated_output", "formatted_output", "unified_diff"],
  ...["originalFile", "oldString", "newString", "old_string", "new_string"],
]);

const BACKSLASH = 0x5c;
const COLON = 0x3a;
const LETTER_U = 0x75;

export const isClipped = (value: unknown): value is Clipped =>
  typeof value === "object" &&
  value !== null &&
  "clippedBytes" in value &&
  typeof value.clippedBytes === "number" &&
  "head" in value &&
  typeof value.head === "string";

/** The line with its long prose clipped. */
export function clipLongStrings(line: ByteString): ByteString {
  let json = "";
  let copied = 0;
  let keyOpen = 0;
  let keyClose = 0;
  for (let open = line.indexOf('"'); open >= 0; open = line.indexOf('"', keyClose + 1)) {
    const close = findClosingQuote(line, open);
    if (close < 0) break;
    const isLongValue =
      close - open > MAX_UNCLIPPED_BYTES && open === keyClose + 2 && line.charCodeAt(open - 1) === COLON;
    if (isLongValue && CLIPPABLE_KEYS.has(line.slice(keyOpen + 1, keyClose))) {
      const text = line.slice(open + 1, close);
      const { bytes, headLength } = measureEscapedString(text);
      if (bytes > MAX_UNCLIPPED_BYTES) {
        json += `${line.slice(copied, open)}{"clippedBytes":${bytes},"head":"${text.slice(0, headLength)}"}`;
        copied = close + 1;
      }
    }
    keyOpen = open;
    keyClose = close;
  }
  return json + line.slice(copied);
}

function findClosingQuote(line: ByteString, open: number): number {
  for (let quote = line.indexOf('"', open + 1); quote >= 0; quote = line.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (line.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return -1;
}

/** A string's size once unescaped, and a length to cut it at that is not inside an escape. */
function measureEscapedString(text: ByteString): { bytes: number; headLength: number } {
  let escapeOverhead = 0;
  let headLength = HEAD_BYTES;
  for (let offset = text.indexOf("\\"); offset >= 0; offset = text.indexOf("\\", offset)) {
    let length = 2;
    let bytes = 1;
    if (text.charCodeAt(offset + 1) === LETTER_U) {
      const unit = readCodeUnit(text, offset);
      const isPair = unit >> 10 === 0x36 && readCodeUnit(text, offset + 6) >> 10 === 0x37;
      length = isPair ? 12 : 6;
      bytes = isPair ? 4 : unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3;
    }
    if (offset < headLength) headLength = Math.max(headLength + length - bytes, offset + length);
    escapeOverhead += length - bytes;
    offset += length;
  }
  return { bytes: text.length - escapeOverhead, headLength };
}

const readCodeUnit = (text: ByteString, offset: number): number =>
  text.startsWith("\\u", offset) ? Number.parseInt(text.slice(offset + 2, offset + 6), 16) : 0;
