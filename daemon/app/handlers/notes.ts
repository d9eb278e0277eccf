import { measureNoteReading } from "../../notes/reading.ts";
import { evaluateNoteHints } from "../../notes/score.ts";
import type { Application } from "../application.ts";
import type { Handlers } from "./types.ts";
export function createNoteHandlers({ getContext, env, notes, tailer }: Application) {
  return {
    fit: ({ model }) => notes.getOrFitCharsPerToken(model),
    suggestNotes: (request) => notes.suggestNotes(request),
    async scoreNotes(request) {
      const reading = await getContext().runScan(measureNoteReading, request, tailer.isBehind, { ...env });
      return evaluateNoteHints(getContext(), notes, reading);
    },
  } satisfies Partial<Handlers>;
}
