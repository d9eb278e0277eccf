import type { Static } from "@sinclair/typebox";
import { Type } from "@sinclair/typebox";
import { Agent, Count, IsoTime, Nullable, OneOf, StrictObject } from "./fields.ts";
import { AgentSetting, Change, Claims } from "./tuning.ts";

const Interval = { share: Type.Number(), low: Type.Number(), high: Type.Number() };

export const ArmSummary = StrictObject({
  costPerRequest: Type.Number({ description: "A geometric mean over sessions, as are the next two" }),
  costPerPrompt: Type.Number(),
  requestsPerPrompt: Type.Number(),
  failedTasks: Count(),
  usd: Type.Number(),
});
export type ArmSummary = Static<typeof ArmSummary>;

export const Trial = StrictObject({
  changeId: Type.String(),
  agent: Agent,
  setting: AgentSetting,
  change: Type.String(),
  at: IsoTime,
  randomised: Type.Boolean({ description: "false: sessions before the change are compared with those after it" }),
  state: Change.properties.state,
  sessions: StrictObject({ control: Count(), treated: Count() }, "Sessions included in the measurement"),
  needed: Count("Sessions in each arm at the next decision"),
  arms: Nullable(StrictObject({ control: ArmSummary, treated: ArmSummary })),
  difference: Nullable(
    StrictObject(Interval),
    "In cost per request, at the latest decision, whether or not it may be claimed",
  ),
  saving: Nullable(
    StrictObject({
      ...Interval,
      usd: Type.Number({ description: "In the treated sessions of the trial" }),
      billShare: Type.Number({
        description: "`share` times the measured part's share of the agent's bill since the change",
      }),
    }),
    "Of the cost per request in the measured part; null unless it may be claimed",
  ),
  reason: Type.String(),
});
export type Trial = Static<typeof Trial>;

export const Savings = StrictObject({
  summary: Type.String(),
  measuredUsd: Nullable(Type.Number(), "The sum of the claimed savings; null if there is none"),
  trials: Type.Array(Trial),
  tuning: Claims,
  heldPrompts: Type.Array(
    StrictObject({
      choice: OneOf(["carriedOn", "compacted", "startedFresh", "none"]),
      prompts: Count(),
      usd: Type.Number({ description: "Measured: the first request after each, with any compaction" }),
      estimatedUsd: Type.Number({ description: "Modelled: the estimated cost of continuing" }),
    }),
  ),
  modelled: StrictObject({
    routing: Nullable(
      StrictObject({ tasks: Count(), againstAlwaysFreshUsd: Type.Number(), againstAlwaysAppendUsd: Type.Number() }),
    ),
  }),
});
export type Savings = Static<typeof Savings>;
