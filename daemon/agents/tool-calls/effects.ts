import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import type { CallEffect, CallKind } from "../../model/events.ts";

const MAX_PATH_LENGTH = 1024;
/** A scheme, a remote such as `user:password@host` or `host:path`, a protocol-relative URL, or a query string. */
const URL_PATTERN = /:\/\/|^[^/]*:|^\/\/|\?[^/]*=/;

export function createToolCallEffect(kind: CallKind, overrides?: Partial<CallEffect>): CallEffect {
  const inspects = kind === "read" || kind === "search";
  return {
    kind,
    inspects,
    shell: false,
    program: null,
    partial: false,
    hasLaterCommand: false,
    reads: [],
    searches: [],
    writes: [],
    ...overrides,
  };
}

/** Resolves `words` to absolute paths. A word that cannot be a path, or is relative with no `cwd`, is dropped. */
export function resolvePaths(words: readonly unknown[], cwd: string | null): string[] {
  const paths: string[] = [];
  for (const word of words) {
    if (typeof word !== "string" || word === "" || word.length > MAX_PATH_LENGTH || /[\n\r\0]/.test(word)) continue;
    if (URL_PATTERN.test(word)) continue;
    if (word === "~" || word.startsWith("~/")) paths.push(resolve(homedir() + word.slice(1)));
    else if (isAbsolute(word)) paths.push(resolve(word));
    else if (cwd !== null) paths.push(resolve(cwd, word));
  }
  return paths;
}

/** The files named by a patch in Codex's `apply_patch` format. */
export function listPatchedFiles(patch: string, cwd: string | null): string[] {
  const headers = patch.matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm);
  return resolvePaths([...new Set(Array.from(headers, (header) => header[1]?.trim()))], cwd);
}
