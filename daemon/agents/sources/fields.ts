import { asObject } from "../../base/json.ts";
import { isClipped, MAX_UNCLIPPED_BYTES } from "./clip.ts";

/** A record that is valid JSON but has impossible values. It never carries the record's text. */
export class DamagedRecordError extends Error {}

const MAX_TOKENS = 1e9;

const HEAD_CHARS = 128;

/** A token count. An absent one is 0; an impossible one damages its line. */
export function readTokenCount(value: unknown): number {
  if (value === undefined || value === null) return 0;
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= MAX_TOKENS) return value;
  throw new DamagedRecordError();
}

/** A short text in full, or the prefix of a long one. The result is the same whether or not the line was clipped. */
export function getTextPrefix(value: unknown): string {
  if (isClipped(value)) return value.head.slice(0, HEAD_CHARS);
  if (typeof value !== "string") return "";
  return Buffer.byteLength(value) <= MAX_UNCLIPPED_BYTES ? value : value.slice(0, HEAD_CHARS);
}

/** The UTF-8 size of all the text in a value. */
export function countTextBytes(value: unknown): number {
  if (typeof value === "string") return Buffer.byteLength(value);
  if (typeof value !== "object" || value === null) return 0;
  if (isClipped(value)) return value.clippedBytes;
  let bytes = 0;
  for (const part of Object.values(value)) bytes += countTextBytes(part);
  return bytes;
}

/** Both agents give content as a text, or as a list of blocks of which some are text. */
export function summarizeContent(value: unknown): { opening: string; bytes: number; media: boolean } {
  if (!Array.isArray(value)) return { opening: getTextPrefix(value), bytes: countTextBytes(value), media: false };
  const texts = value.map((block) => asObject(block).text).filter((text) => text !== undefined);
  return { opening: getTextPrefix(texts[0]), bytes: countTextBytes(texts), media: texts.length < value.length };
}
