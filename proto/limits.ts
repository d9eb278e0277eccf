import type { Static } from "@sinclair/typebox";
import { Type } from "@sinclair/typebox";
import { Agent, Count, IsoTime, Nullable, OneOf, StrictObject, TimeInput } from "./fields.ts";

export const SubscriptionLimit = StrictObject({
  agent: Agent,
  name: Nullable(Type.String(), "Set for a limit that applies to some models only"),
  windowMinutes: Count(),
  usedPercent: Type.Number(),
  resetsAt: Nullable(IsoTime),
  readAt: IsoTime,
  expired: Type.Boolean({ description: "Its reset time has passed, so `usedPercent` is of a past window" }),
  runsOutAt: Nullable(IsoTime, "Modelled, at the window's usage rate so far; null if it resets first"),
});
export type SubscriptionLimit = Static<typeof SubscriptionLimit>;

export const SpendBudget = StrictObject({
  period: OneOf(["day", "week", "month"]),
  budgetUsd: Type.Number(),
  spentUsd: Type.Number({ description: "At list price, of the requests that have one" }),
  usedPercent: Type.Number(),
  resetsAt: IsoTime,
});
export type SpendBudget = Static<typeof SpendBudget>;

export const Limits = StrictObject({ limits: Type.Array(SubscriptionLimit), budgets: Type.Array(SpendBudget) });
export type Limits = Static<typeof Limits>;

export const LimitReport = StrictObject({
  agent: Agent,
  readings: Type.Array(
    StrictObject({
      windowMinutes: Type.Integer({ minimum: 1, maximum: 600_000 }),
      usedPercent: Type.Number({ minimum: 0, maximum: 1000 }),
      resetsAt: Type.Optional(TimeInput("When the window resets")),
    }),
    { maxItems: 16 },
  ),
});
export type LimitReport = Static<typeof LimitReport>;
