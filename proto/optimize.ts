import type { Static } from "@sinclair/typebox";
import { Type } from "@sinclair/typebox";
import { Agent, Count, Name, Nullable, OneOf, StrictObject } from "./fields.ts";
import { AgentSetting, Change } from "./tuning.ts";
import { Filter } from "./usage.ts";

export const CacheLifetime = OneOf(["5m", "1h"]);
export type CacheLifetime = Static<typeof CacheLifetime>;

export const OptimizeQuery = StrictObject({
  ...Type.Pick(Filter, ["since", "until", "agent", "project"]).properties,
  variables: Type.Optional(
    Type.String({
      maxLength: 2000,
      description: "The agents' cost variables in your shell, as `NAME=value,…`; by default the daemon's",
    }),
  ),
});
export type OptimizeQuery = Static<typeof OptimizeQuery>;

export const ApplyRequest = StrictObject({
  ...OptimizeQuery.properties,
  adviceId: Type.Optional(Name("Apply only this advice; it is refused if it or its file has changed since")),
});
export type ApplyRequest = Static<typeof ApplyRequest>;

const ModelledSaving = {
  share: Type.Number({ description: "Of this agent's cost in the window" }),
  usd: Type.Number(),
};

export const OptimizeAdvice = StrictObject({
  id: Type.String(),
  agent: Agent,
  compactAt: Nullable(Count(), "The context size at which to compact; null for no change"),
  cacheLifetime: Type.Optional(CacheLifetime),
  subagentCacheLifetime: Type.Optional(CacheLifetime),
  reason: Nullable(Type.String(), "Why there is nothing to change"),
  items: Type.Array(
    StrictObject({
      setting: AgentSetting,
      change: Type.String(),
      ...ModelledSaving,
      drawback: Type.String(),
      overriddenBy: Nullable(
        Type.String(),
        "A setting with higher precedence; the edit would have no effect, and is not applied",
      ),
    }),
  ),
  notes: Type.Array(Type.String()),
  file: Type.String(),
  fileError: Type.Optional(Type.String({ description: "Why `file` cannot be edited" })),
  diff: Type.Array(Type.String(), { description: "The lines that applying it would remove and add" }),
  measured: StrictObject({ requests: Count(), usd: Type.Number() }, "The priced requests in the window"),
  modelled: StrictObject({
    ...ModelledSaving,
    baselineUsd: Type.Number({ description: "The replay under the current settings" }),
    pessimistic: StrictObject(ModelledSaving, "With twice the re-reading after each compaction"),
    requestsPerCompaction: Nullable(Type.Number()),
    replayError: Nullable(
      Type.Number(),
      "The replay under the settings actually used, divided by the measured cost, minus 1",
    ),
    curve: Type.Array(StrictObject({ compactAt: Count(), usd: Type.Number(), compactions: Count() })),
    assumptions: StrictObject({
      summaryTokens: Count(),
      keptTokens: Count(),
      rereadTokens: Count(),
      rereadRequests: Count(),
      learnedFrom: Count("Compactions observed in your transcripts"),
    }),
  }),
});
export type OptimizeAdvice = Static<typeof OptimizeAdvice>;

export const Optimization = StrictObject({
  advice: Type.Array(OptimizeAdvice),
  changes: Type.Array(Change),
  importing: Type.Boolean(),
});
export type Optimization = Static<typeof Optimization>;
