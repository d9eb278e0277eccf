import type { JsonObject } from "../../base/json.ts";

export type ConfigValue = string | number;

/** Replaces `removed` at `offset` with `inserted`. */
export interface Splice {
  offset: number;
  removed: string;
  inserted: string;
}

/** Reads a configuration file, and edits one top-level key without touching any other byte. */
export interface ConfigFormat {
  /** The content of a file that does not exist yet. */
  emptyText: string;
  /** Throws if `text` is not valid. */
  parse(text: string): JsonObject;
  /**
   * Splices that set `key`, or remove it if `value` is undefined. Each applies to the result of the one before. A removal
   * also removes up to `addedParentCount` enclosing objects that it would leave empty.
   */
  buildEditSplices(text: string, key: string, value: ConfigValue | undefined, addedParentCount?: number): Splice[];
  /** The number of enclosing objects that setting `key` would add. Absent if keys are not nested. */
  countMissingParents?(text: string, key: string): number;
  formatEntry(key: string, value: unknown): string;
}

export const createSplice = (text: string, start: number, end: number, inserted: string): Splice => ({
  offset: start,
  removed: text.slice(start, end),
  inserted,
});

export const applySplices = (text: string, splices: Splice[]): string =>
  splices.reduce(
    (result, { offset, removed, inserted }) =>
      result.slice(0, offset) + inserted + result.slice(offset + removed.length),
    text,
  );

export const invertSplices = (splices: Splice[]): Splice[] =>
  splices.map(({ offset, removed, inserted }) => ({ offset, removed: inserted, inserted: removed })).reverse();

export const getLineEnding = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");

/** Removes a range, with its line if nothing else is on that. */
export function createRemovalSplice(text: string, start: number, end: number): Splice {
  const indent = /(?<=^\ufeff?|\n)[ \t]*$/.exec(text.slice(0, start))?.[0];
  const rest = /^[ \t]*(\r?\n|$)/.exec(text.slice(end))?.[0];
  return indent === undefined || rest === undefined
    ? createSplice(text, start, end, "")
    : createSplice(text, start - indent.length, end + rest.length, "");
}
