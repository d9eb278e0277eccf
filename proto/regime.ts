import { type Static, Type } from "@sinclair/typebox";
import { Agent, Count, IsoTime, Name, Nullable, OneOf, Path, StrictObject, TimeInput } from "./fields.ts";

export const RegimeChange = StrictObject({
  at: IsoTime,
  kind: OneOf(["model", "version", "settings", "configuration", "mark"]),
  agent: Nullable(Agent, "null if it concerns every agent"),
  project: Nullable(Type.String(), "null if it concerns every project"),
  from: Type.Optional(Type.String()),
  to: Type.Optional(Type.String()),
  what: Type.String({ description: "The old and new value, the settings or files that changed, or the mark's text" }),
});
export type RegimeChange = Static<typeof RegimeChange>;

/** The regime changes that affect how a window's figures must be read. */
export const RegimeNotice = StrictObject({
  crossed: Count("Changes inside the window"),
  latest: Type.Array(RegimeChange, { description: "The last three of them, newest first" }),
  since: Nullable(IsoTime, "The start of the regime in which the window ends; null if nothing ever changed"),
  young: Type.Boolean({
    description: "That regime is under three days old, so there is too little data to evaluate it",
  }),
});
export type RegimeNotice = Static<typeof RegimeNotice>;

export const MarkRequest = StrictObject({
  text: Name("What changed"),
  agent: Type.Optional(Agent),
  project: Type.Optional(Path("Only this project")),
  at: Type.Optional(TimeInput("When it happened; now by default")),
});
export type MarkRequest = Static<typeof MarkRequest>;
