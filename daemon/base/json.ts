import { parseBoundedJson } from "./json-scan.ts";
// Transcript formats are internal to their CLIs, so every field is narrowed where it is used.

export type JsonObject = Readonly<Record<string, unknown>>;

const EMPTY: JsonObject = Object.freeze({});

const MAX_IDENTIFIER_LENGTH = 256;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : EMPTY);

export const asArray = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);

export const asString = (value: unknown): string | null => (typeof value === "string" && value !== "" ? value : null);

/** An id, model, version or tool name: short enough to be an LMDB key. */
export const asIdentifier = (value: unknown): string | null =>
  typeof value === "string" && value !== "" && value.length <= MAX_IDENTIFIER_LENGTH ? value : null;

export const asPositiveNumber = (value: unknown): number | null =>
  typeof value === "number" && value > 0 ? value : null;

const UTC_TIMESTAMP = /^\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;
/** Date.parse is slow, and consecutive lines mostly share their date. */
let cachedDay = { date: "-", at: Number.NaN };

const readTwoDigits = (text: string, index: number) =>
  10 * text.charCodeAt(index) + text.charCodeAt(index + 1) - 11 * 48;

export function parseTimestamp(value: unknown): number | null {
  if (typeof value !== "string") return null;
  if (!UTC_TIMESTAMP.test(value)) return asPositiveNumber(Date.parse(value));
  if (!value.startsWith(cachedDay.date))
    cachedDay = { date: value.slice(0, 10), at: Date.parse(`${value.slice(0, 10)}T00:00Z`) };
  const seconds = 3600 * readTwoDigits(value, 11) + 60 * readTwoDigits(value, 14) + readTwoDigits(value, 17);
  return asPositiveNumber(cachedDay.at + 1000 * seconds + 10 * readTwoDigits(value, 20) + value.charCodeAt(22) - 48);
}

/** A JSON document inside a string, as Codex writes tool arguments. */
export function parseEmbeddedJson(value: unknown): JsonObject {
  return asObject(typeof value === "string" ? parseBoundedJson(value) : value);
}
