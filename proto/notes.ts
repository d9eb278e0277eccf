import { type Static, Type } from "@sinclair/typebox";
import { Count, Name, Nullable, Path, StrictObject } from "./fields.ts";
import { CostShare, Fit } from "./reports.ts";
import { Filter, ReportHeader, Spend } from "./usage.ts";

const Folders = Type.Optional(
  Type.Array(Path("A directory of notes"), {
    minItems: 1,
    maxItems: 50,
    description: "Overrides the noteFolders setting",
  }),
);

export const FitQuery = StrictObject({ model: Type.Optional(Name("By default, that of the latest session")) });
export type FitQuery = Static<typeof FitQuery>;

export const SuggestRequest = StrictObject({
  text: Type.String({ maxLength: 100_000, description: "It is not stored" }),
  cwd: Path("The project, to which relative directories belong"),
  folders: Folders,
});
export type SuggestRequest = Static<typeof SuggestRequest>;

export const SuggestedNotes = StrictObject({
  notes: Type.Array(
    StrictObject({ path: Type.String(), score: Type.Number(), tokens: Count("Estimated from characters per token") }),
  ),
  searched: Count("How many notes there are"),
  fit: Fit,
});
export type SuggestedNotes = Static<typeof SuggestedNotes>;

export const ScoreRequest = StrictObject({ ...Filter.properties, folders: Folders });
export type ScoreRequest = Static<typeof ScoreRequest>;

const Reads = StrictObject({ reads: Count(), resultBytes: Count() });

export const NotesScore = StrictObject({
  ...ReportHeader.properties,
  total: Spend,
  measured: StrictObject({
    prompts: Count("Prompts after which the agent opened a note that was not yet in its context"),
    hits: Count("Prompts for which such a note was among the suggestions"),
    hitRate: Nullable(Type.Number(), "null with no such prompt"),
    unscored: Count("More such turns, which had no typed prompt or whose transcript or note is gone"),
    whole: Reads,
    sectioned: Reads,
  }),
  modelled: StrictObject({ notes: CostShare, whole: CostShare, sectioned: CostShare }),
});
export type NotesScore = Static<typeof NotesScore>;
