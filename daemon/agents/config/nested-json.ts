import type { Node as JsonNode } from "jsonc-parser";
import type { JsonObject } from "../../base/json.ts";
import { isObject } from "../../base/json.ts";
import type { ConfigFormat, ConfigValue, Splice } from "./format.ts";
import { buildPropertyEditSplices, jsonFormat, parseJsonSyntaxTree } from "./json.ts";

/** The key of a nested value. A name is quoted if it could be misread, as in `models."gpt-5.5".limit`. */
export const joinKeyPath = (...names: string[]): string =>
  names.map((name) => (/^[\w$/-]+$/.test(name) ? name : JSON.stringify(name))).join(".");

const splitKeyPath = (key: string): string[] =>
  Array.from(key.matchAll(/"(\\.|[^"\\])*"|[^.]+/g), ([name]) =>
    name.startsWith('"') ? String(JSON.parse(name)) : name,
  );

/** JSON with comments, flattened to the keys that `joinKeyPath` builds. */
export const nestedJsonFormat: ConfigFormat = {
  emptyText: jsonFormat.emptyText,
  parse: (text) => Object.fromEntries(flattenJsonEntries(jsonFormat.parse(text), [])),
  buildEditSplices: (text, key, value, addedParentCount = 0) =>
    buildNestedKeyEditSplices(text, parseJsonSyntaxTree(text), splitKeyPath(key), value, addedParentCount),
  countMissingParents: (text, key) => countMissingObjects(parseJsonSyntaxTree(text), splitKeyPath(key).slice(0, -1)),
  formatEntry(key, value) {
    const [name = "", ...innerNames] = splitKeyPath(key);
    return jsonFormat.formatEntry(name, nestValue(innerNames, value));
  },
};

const flattenJsonEntries = (object: JsonObject, path: string[]): [string, unknown][] =>
  Object.entries(object).flatMap(([name, value]) =>
    isObject(value) ? flattenJsonEntries(value, [...path, name]) : [[joinKeyPath(...path, name), value]],
  );

const nestValue = (names: string[], value: unknown): unknown =>
  names.reduceRight((inner, name) => ({ [name]: inner }), value);

const findPropertyValueNode = (object: JsonNode | undefined, name: string | undefined) =>
  object?.children?.findLast((property) => property.children?.[0]?.value === name)?.children?.[1];

function countMissingObjects(object: JsonNode | undefined, names: string[]): number {
  const child = findPropertyValueNode(object, names[0]);
  return child ? countMissingObjects(child, names.slice(1)) : names.length;
}

function buildNestedKeyEditSplices(
  text: string,
  object: JsonNode | undefined,
  [name = "", ...innerNames]: string[],
  value: ConfigValue | undefined,
  addedParentCount: number,
): Splice[] {
  const child = findPropertyValueNode(object, name);
  if (innerNames.length === 0 || !child)
    return buildPropertyEditSplices(text, object, name, value === undefined ? undefined : nestValue(innerNames, value));
  if (child.type !== "object") throw new Error(`"${name}" is not a JSON object`);
  // An added object that may contain a comment is kept, since the comment is the user's.
  const hasComment = /\/[/*]/.test(text.slice(child.offset, child.offset + child.length));
  return value === undefined &&
    innerNames.length <= addedParentCount &&
    !hasComment &&
    containsOnlyKeyPath(child, innerNames)
    ? buildPropertyEditSplices(text, object, name, undefined)
    : buildNestedKeyEditSplices(text, child, innerNames, value, addedParentCount);
}

function containsOnlyKeyPath({ children = [] }: JsonNode, [name, ...innerNames]: string[]): boolean {
  if (name === undefined) return true;
  const [key, value] = children[0]?.children ?? [];
  return children.length === 1 && key?.value === name && value !== undefined && containsOnlyKeyPath(value, innerNames);
}
