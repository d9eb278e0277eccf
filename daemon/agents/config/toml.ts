import { createRequire } from "node:module";
import { asObject } from "../../base/json.ts";
import type { ConfigFormat } from "./format.ts";
import { applySplices, createRemovalSplice, createSplice, getLineEnding } from "./format.ts";

const loadLibrary = (): typeof import("smol-toml") => createRequire(import.meta.url)("smol-toml");

export const tomlFormat: ConfigFormat = {
  emptyText: "",
  parse(text) {
    try {
      return loadLibrary().parse(text.replace(/^\ufeff/, ""), { integersAsBigInt: "asNeeded" });
    } catch (error) {
      // The library's message quotes the file, which may hold a key.
      throw new Error(`not valid TOML at line ${asObject(error).line}`);
    }
  },
  buildEditSplices(text, key, value) {
    const current = tomlFormat.parse(text)[key];
    if (current === undefined) {
      // A top-level key must come before the first table, and a schema directive must stay first.
      const offset = /^\ufeff?(#:.*\r?\n)*/.exec(text)?.[0].length ?? 0;
      return value === undefined
        ? []
        : [createSplice(text, offset, offset, tomlFormat.formatEntry(key, value) + getLineEnding(text))];
    }
    const assignments = text.matchAll(
      new RegExp(`(?<=^\\ufeff?[ \\t]*)(["']?${RegExp.escape(key)}["']?[ \\t]*=[ \\t]*)[^\\s#]+`, "gm"),
    );
    const splices = assignments.map(({ 0: assignment, 1: prefix = "", index }) =>
      value === undefined
        ? createRemovalSplice(text, index, index + assignment.length)
        : createSplice(text, index + prefix.length, index + assignment.length, JSON.stringify(value)),
    );
    // The same text may also be inside a table or a string.
    return splices
      .filter((splice) => tomlFormat.parse(applySplices(text, [splice]))[key] === value)
      .take(1)
      .toArray();
  },
  formatEntry: (key, value) => `${key} = ${JSON.stringify(value)}`,
};
