import { join, resolve } from "node:path";
import { AGENTS } from "../../proto/constants.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import { resolveRealPath } from "../base/paths.ts";
import type { CallRow } from "../model/rows.ts";
import { didCallSucceed } from "../model/rows.ts";
import type { ReadonlyStore } from "../store/store.ts";

/** A prompt, and the three before it. */
export const RECENT_PROMPTS = 4;

export const isMarkdownFileName = (name: string): boolean => /\.(md|mdx|markdown)$/i.test(name);

export const listNotesRead = (call: CallRow): string[] =>
  didCallSucceed(call) === false ? [] : call.reads.filter(isMarkdownFileName).map((path) => resolveRealPath(path));
export const listNotesReadOrWritten = (call: CallRow): string[] =>
  didCallSucceed(call) === false
    ? []
    : [...listNotesRead(call), ...call.writes.filter(isMarkdownFileName).map((path) => resolveRealPath(path))];

/** The notes that an agent loads by itself: its instructions, and any that a prompt attaches as `@path`. */
export function listPreloadedNotes(cwd: string, prompts: string[]): string[] {
  const attached = prompts.flatMap((prompt) =>
    Array.from(prompt.matchAll(/@(\S+\.(?:mdx?|markdown))/gi), ([, path = ""]) => resolve(cwd, path)),
  );
  return [
    ...AGENTS.flatMap((agent) => getAgentAdapter(agent).config.instructionFiles).map((name) => join(cwd, name)),
    ...attached,
  ].map((path) => resolveRealPath(path));
}

/** When a session was last compacted, and the notes that it has opened or written since, in whole or in part. */
export function listNotesSinceCompaction(
  { threads, history }: ReadonlyStore,
  session: string,
): { since: number; notes: string[] } {
  const thread = threads.find(session);
  const since = (thread && history.compactions.list(thread.number).at(-1)?.at) ?? 0;
  const calls = thread ? history.calls.list(thread.number).filter(({ at }) => at > since) : [];
  return { since, notes: calls.flatMap(listNotesReadOrWritten) };
}
