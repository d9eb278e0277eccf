import type { Static } from "@sinclair/typebox";
import { Type } from "@sinclair/typebox";
import { IsoTime, Nullable, StrictObject, TimeInput } from "./fields.ts";
import { Limits } from "./limits.ts";
import { Usage } from "./usage.ts";

export const SummaryQuery = StrictObject({
  today: Type.Optional(TimeInput("When today began; by default in the daemon's zone")),
  week: Type.Optional(TimeInput("When this week began")),
});
export type SummaryQuery = Static<typeof SummaryQuery>;

export const Summary = StrictObject({
  today: Usage,
  week: Usage,
  lastActiveAt: Nullable(IsoTime),
  ...Limits.properties,
  savedUsd: Nullable(Type.Number(), "Measured in trials"),
  nextStep: StrictObject({ text: Type.String(), command: Type.String() }),
});
export type Summary = Static<typeof Summary>;
