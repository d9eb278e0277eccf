import { type Static, Type } from "@sinclair/typebox";
import { AGENTS } from "./constants.ts";
import { Count, IsoTime, Nullable, OneOf, StrictObject } from "./fields.ts";

export const TUNED_SETTINGS = ["appendLimit", "handoffLimit", "keepWarmLead"] as const;
export const TunedSetting = OneOf(TUNED_SETTINGS);
export type TunedSetting = Static<typeof TunedSetting>;

export const AGENT_SETTINGS = ["compactAt", "cacheLifetime", "subagentCacheLifetime"] as const;
export const AgentSetting = OneOf(AGENT_SETTINGS, "A lifetime is in minutes");
export type AgentSetting = Static<typeof AgentSetting>;

const SettingValue = Type.Union([Type.String(), Type.Number()]);

const ChangeState = OneOf(
  ["trial", "kept", "rolledBack", "ended"],
  "ended: a person changed the setting during its trial",
);

const ChangePart = StrictObject({
  key: Type.String({ description: "The key in the agent's settings file" }),
  before: Nullable(SettingValue, "null if the key was not set"),
  after: SettingValue,
  state: ChangeState,
  modelledGain: Type.Number(),
  sessions: StrictObject({ control: Count(), treated: Count(), needed: Count("In each arm, for the next decision") }),
});

export const Change = StrictObject({
  id: Type.String(),
  agent: Type.Optional(OneOf(AGENTS, "Set if `optimize` changed this agent's settings; its trial is in `savings`")),
  setting: OneOf([...TUNED_SETTINGS, ...AGENT_SETTINGS]),
  before: Type.Number(),
  after: Type.Number(),
  state: ChangeState,
  at: IsoTime,
  stateAt: IsoTime,
  modelledGain: Type.Number({ description: "The share of cost that it would save, modelled by a replay" }),
  trial: StrictObject({
    measured: Count("Tasks measured so far"),
    needed: Count(),
    medianBefore: Nullable(Type.Number(), "null for an agent's setting"),
    medianAfter: Nullable(Type.Number(), "null until all are measured"),
  }),
  file: Type.Optional(Type.String({ description: "With `agent`: the settings file that was edited" })),
  parts: Type.Optional(
    Type.Array(ChangePart, { description: "With `agent`: every edited key; `setting` is the first" }),
  ),
  log: Type.Array(Type.String(), { description: "Its lines in tune.log" }),
  rollbackError: Type.Optional(Type.String({ description: "In a list: why a rollback would be refused now" })),
});
export type Change = Static<typeof Change>;

export const TuneRequest = StrictObject({
  dryRun: Type.Optional(Type.Boolean({ description: "Report the change without applying it" })),
});
export type TuneRequest = Static<typeof TuneRequest>;

export const TuneAnswer = StrictObject({
  change: Nullable(Change, "In a dry run, the change that would be made"),
  dryRun: Type.Boolean(),
  reason: Type.String(),
  tasksNeeded: Count("Additional measured tasks needed before a review can change a setting"),
});
export type TuneAnswer = Static<typeof TuneAnswer>;

export const ChangeList = StrictObject({
  changes: Type.Array(Change),
  lastReview: Nullable(StrictObject({ at: IsoTime, reason: Type.String() })),
  nextReviewAt: Nullable(IsoTime),
});
export type ChangeList = Static<typeof ChangeList>;

const Side = StrictObject({ medianCost: Type.Number(), tasks: Count(), failed: Count(), from: IsoTime, to: IsoTime });

/** What a finished trial measured. */
export const Finding = StrictObject({
  changeId: Type.String(),
  setting: TunedSetting,
  statement: Type.String(),
  reason: Nullable(Type.String(), "Why no saving is claimed"),
  before: Side,
  after: Side,
  interval: StrictObject({ low: Type.Number(), high: Type.Number() }),
  flippedRoutes: Count(),
  notes: Type.Array(Type.String()),
});
export type Finding = Static<typeof Finding>;

export const Claims = StrictObject({
  claims: Type.Array(Finding),
  unclaimed: Type.Array(Finding),
  summary: Type.String(),
});
export type Claims = Static<typeof Claims>;

export const Suggestion = StrictObject({
  id: Type.String(),
  kind: OneOf(["brief", "readTwice", "questions", "guess"]),
  state: OneOf(["open", "accepted", "dismissed"]),
  cwd: Nullable(Type.String()),
  lane: Nullable(Type.String()),
  subject: Type.String({ description: "The file, lane or setting" }),
  advice: Type.String(),
  evidence: Type.String(),
  ceiling: Type.Number({ description: "Modelled: the most that it could save, as a share of recent tasks' cost" }),
  patch: Nullable(Type.Record(Type.String(), Type.Unknown()), "What accepting it adds to the settings, if anything"),
});
export type Suggestion = Static<typeof Suggestion>;

export const SuggestionList = StrictObject({
  suggestions: Type.Array(Suggestion),
  tasks: Count("The number of tasks analysed"),
});
export type SuggestionList = Static<typeof SuggestionList>;
