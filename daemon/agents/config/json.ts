import { createRequire } from "node:module";
import type { Node as JsonNode, ParseError } from "jsonc-parser";
import { isObject } from "../../base/json.ts";
import type { ConfigFormat, Splice } from "./format.ts";
import { applySplices, createRemovalSplice, createSplice, getLineEnding } from "./format.ts";

const loadLibrary = (): typeof import("jsonc-parser") => createRequire(import.meta.url)("jsonc-parser");
const PARSE_OPTIONS = { allowTrailingComma: true };

/** A space in place of a byte order mark keeps every offset. */
const maskByteOrderMark = (text: string) => text.replace(/^\ufeff/, " ");

/** JSON with comments. The library's own editor reformats the neighbouring lines, so only its syntax tree is used. */
export const jsonFormat: ConfigFormat = {
  emptyText: "{}\n",
  parse(text) {
    const errors: ParseError[] = [];
    const content: unknown = loadLibrary().parse(maskByteOrderMark(text), errors, PARSE_OPTIONS);
    if (errors[0]) throw new Error(`not valid JSON at character ${errors[0].offset}`);
    if (!isObject(content)) throw new Error("not a JSON object");
    return content;
  },
  buildEditSplices: (text, key, value) => buildPropertyEditSplices(text, parseJsonSyntaxTree(text), key, value),
  formatEntry: (key, value) => `${JSON.stringify(key)}: ${JSON.stringify(value)}`,
};

export const parseJsonSyntaxTree = (text: string) =>
  loadLibrary().parseTree(maskByteOrderMark(text), [], PARSE_OPTIONS);

export function buildPropertyEditSplices(
  text: string,
  object: JsonNode | undefined,
  key: string,
  value: unknown,
): Splice[] {
  const properties = object?.children ?? [];
  // Of duplicate keys, the last is in force.
  const index = properties.findLastIndex((property) => property.children?.[0]?.value === key);
  const valueNode = properties[index]?.children?.[1];
  if (value === undefined) return buildRemovalSplices(text, properties, index);
  if (valueNode) return [createSplice(text, valueNode.offset, getEndOffset(valueNode), JSON.stringify(value))];
  return [buildInsertionSplice(text, (object?.offset ?? 0) + 1, properties[0], jsonFormat.formatEntry(key, value))];
}

const getEndOffset = (node: JsonNode) => node.offset + node.length;

/** It goes first, where it needs no change to another line. */
function buildInsertionSplice(text: string, bodyStart: number, first: JsonNode | undefined, entry: string): Splice {
  const lineEnding = getLineEnding(text);
  if (!first)
    return createSplice(
      text,
      bodyStart,
      bodyStart,
      `${lineEnding}  ${entry}${/^[\r\n]/.test(text.slice(bodyStart)) ? "" : lineEnding}`,
    );
  const indent = /\n([ \t]*)$/.exec(text.slice(0, first.offset))?.[1];
  if (indent === undefined) return createSplice(text, first.offset, first.offset, `${entry}, `);
  const offset = bodyStart + (/^[ \t]*(\/\/[^\r\n]*)?(?=\r?\n)/.exec(text.slice(bodyStart))?.[0].length ?? 0);
  return createSplice(text, offset, offset, `${lineEnding}${indent}${entry},`);
}

function buildRemovalSplices(text: string, properties: JsonNode[], index: number): Splice[] {
  const [property, previous] = [properties[index], properties[index - 1]];
  if (!property) return [];
  const findCommaAfter = (node: JsonNode) => {
    const scanner = loadLibrary().createScanner(text, true);
    scanner.setPosition(getEndOffset(node));
    scanner.scan();
    return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : null;
  };
  const comma = findCommaAfter(property);
  if (comma === null) {
    const previousComma = previous ? findCommaAfter(previous) : null;
    const removal = createRemovalSplice(text, property.offset, getEndOffset(property));
    return previousComma === null ? [removal] : [removal, createSplice(text, previousComma, previousComma + 1, "")];
  }
  const commaRemoval = createSplice(text, comma, comma + 1, "");
  return [
    commaRemoval,
    createRemovalSplice(applySplices(text, [commaRemoval]), property.offset, getEndOffset(property)),
  ];
}
