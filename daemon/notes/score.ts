import type { NotesScore } from "../../proto/notes.ts";
import type { Prompt } from "../agents/adapter.ts";
import { readSessionPrompts } from "../agents/session-prompts.ts";
import { roundFloatError } from "../base/statistics.ts";
import { runTimeSliced } from "../base/time-slicing.ts";
import type { Thread } from "../model/thread.ts";
import type { ReadContext } from "../store/context.ts";
import type { NoteIndex } from "./note-index.ts";
import type { NoteService } from "./note-service.ts";
import { listPreloadedNotes, RECENT_PROMPTS } from "./notes-in-context.ts";
import type { measureNoteReading, NoteLookup } from "./reading.ts";

/** Compares the hook's suggestions with the notes that agents opened. */
export async function evaluateNoteHints(
  context: ReadContext,
  notes: NoteService,
  { lookupsBySession, measured, ...score }: ReturnType<typeof measureNoteReading>,
): Promise<NotesScore> {
  const counts = { prompts: 0, hits: 0, unscored: 0 };
  // In this order, each project's index is built once.
  lookupsBySession.sort((a, b) => String(a.thread.cwd).localeCompare(String(b.thread.cwd)));
  for (const { thread, directories, lookups } of lookupsBySession) {
    const [prompts, index] = [await readSessionPrompts(thread), await notes.refreshAndGetIndex(directories)];
    await runTimeSliced(countSuggestionHits(context, thread, prompts, lookups, index, counts));
  }
  const hitRate = counts.prompts > 0 ? roundFloatError(counts.hits / counts.prompts) : null;
  return { ...score, measured: { ...counts, hitRate, ...measured } };
}

/** Adds a session's scored prompts and hits to `counts`. */
function* countSuggestionHits(
  context: ReadContext,
  thread: Thread,
  prompts: Prompt[],
  lookups: NoteLookup[],
  index: NoteIndex,
  counts: Record<"prompts" | "hits" | "unscored", number>,
) {
  const turns = context.store.history.turns.list(thread.number);
  for (const { turn, opened, inContext } of lookups) {
    const recent = prompts.filter(({ at }) => at < (turns[turn + 1]?.at ?? Infinity)).slice(-RECENT_PROMPTS);
    const hasPrompt = (recent.at(-1)?.at ?? 0) >= (turns[turn]?.at ?? Infinity);
    const texts = recent.map(({ text }) => text);
    const excludedPaths = new Set([...inContext, ...listPreloadedNotes(thread.cwd ?? "/", texts)]);
    const expectedPaths = [...opened].filter((path) => !excludedPaths.has(path));
    if (expectedPaths.length === 0) continue;
    // A note that has since been deleted could not be suggested now.
    const canBeScored = hasPrompt && expectedPaths.some((path) => index.has(path));
    counts[canBeScored ? "prompts" : "unscored"]++;
    if (canBeScored && index.findRelevantNotes(texts, excludedPaths).some(({ path }) => expectedPaths.includes(path)))
      counts.hits++;
    yield;
  }
}
