import { readFileSync, statSync } from "node:fs";
import type { JsonObject } from "../../base/json.ts";
import { parseEmbeddedJson } from "../../base/json.ts";
import { LruCache } from "../../base/lru-cache.ts";

const MAX_CACHED_FILES = 1000;

/** Caches what `parse` makes of a file's JSON lines that contain `marker`, until the file's size changes. */
export class ParsedFiles<Parsed> {
  readonly #marker: string;
  readonly #parse: (lines: JsonObject[]) => Parsed;
  readonly #cache = new LruCache<string, { size: number; parsed: Parsed }>(MAX_CACHED_FILES);

  constructor(marker: string, parse: (lines: JsonObject[]) => Parsed) {
    this.#marker = marker;
    this.#parse = parse;
  }

  read(path: string): Parsed {
    const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    const cached = this.#cache.get(path);
    if (cached?.size === size) return cached.parsed;
    const lines = size > 0 ? readFileSync(path, "utf8").split("\n") : [];
    const parsed = this.#parse(lines.filter((line) => line.includes(this.#marker)).map(parseEmbeddedJson));
    this.#cache.set(path, { size, parsed });
    return parsed;
  }
}
