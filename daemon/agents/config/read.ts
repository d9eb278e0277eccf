import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { JsonObject } from "../../base/json.ts";
import { LruCache } from "../../base/lru-cache.ts";
import type { ConfigFormat } from "./format.ts";

const cache = new LruCache<string, { fileVersion: string; content: JsonObject }>(256);

/** An agent's configuration file. One that is missing or invalid sets nothing, and the agent itself reports it. */
export function readConfigFile(path: string, format: ConfigFormat): JsonObject {
  try {
    const stats = statSync(path, { throwIfNoEntry: false, bigint: true });
    if (!stats) return {};
    const fileVersion = `${stats.ino} ${stats.size} ${stats.ctimeNs}`;
    const cached = cache.get(path);
    if (cached?.fileVersion === fileVersion) return cached.content;
    const content = format.parse(readFileSync(path, "utf8"));
    cache.set(path, { fileVersion, content });
    return content;
  } catch {
    return {};
  }
}

/** The directories in which a project's configuration may be, from `directory` up to the root. */
export const listDirectoryAndAncestors = (directory: string): string[] =>
  dirname(directory) === directory ? [directory] : [directory, ...listDirectoryAndAncestors(dirname(directory))];
