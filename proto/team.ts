import { type Static, Type } from "@sinclair/typebox";
import { Agent, Count, IsoTime, Name, Nullable, StrictObject } from "./fields.ts";
import { Trial } from "./savings.ts";
import { Usage, UsageQuery } from "./usage.ts";

export const TeamStatus = StrictObject({
  configured: Type.Boolean(),
  server: Nullable(Type.String(), "Its host and database, without credentials"),
  machine: StrictObject({
    id: Nullable(Type.String(), "null until the first sync"),
    name: Type.String(),
    user: Type.String(),
  }),
  syncedAt: Nullable(IsoTime, "When the last successful sync began"),
  lagSeconds: Nullable(Count(), "From that sync to the latest local activity; null if there has been no sync"),
  error: Nullable(Type.String(), "Why the last sync failed"),
});
export type TeamStatus = Static<typeof TeamStatus>;

export const TeamSyncRequest = StrictObject({
  dryRun: Type.Optional(Type.Boolean({ description: "Send nothing, and list the rows that would be sent" })),
});
export type TeamSyncRequest = Static<typeof TeamSyncRequest>;

export const TeamSync = StrictObject({
  dryRun: Type.Boolean(),
  requests: Count("Rows sent. A thread that changed is sent whole"),
  tasks: Count(),
  trials: Count(),
  rows: Type.Optional(
    Type.Record(Type.String(), Type.Array(Type.Unknown()), { description: "In a dry run, by table" }),
  ),
});
export type TeamSync = Static<typeof TeamSync>;

export const TeamUsageQuery = StrictObject({
  ...Type.Omit(UsageQuery, ["source"]).properties,
  by: Type.Optional(Name("As for `usage`, or `machine` or `user`")),
  machine: Type.Optional(Name("Only this machine: its name or its id")),
  user: Type.Optional(Name("Only this user")),
});
export type TeamUsageQuery = Static<typeof TeamUsageQuery>;

export const TeamUsage = StrictObject({
  ...Usage.properties,
  since: Nullable(IsoTime),
  until: Nullable(IsoTime),
  lastActiveAt: Nullable(IsoTime, "Of any machine, to a quarter of an hour"),
  groups: Type.Optional(
    Type.Array(
      StrictObject({
        key: Nullable(Type.String()),
        secondKey: Type.Optional(Nullable(Type.String())),
        ...Usage.properties,
      }),
    ),
  ),
});
export type TeamUsage = Static<typeof TeamUsage>;

export const TeamSavings = StrictObject({
  trials: Type.Array(
    StrictObject({
      agent: Agent,
      change: Type.String(),
      machines: Count(),
      ...Type.Pick(Trial, ["setting", "randomised", "sessions", "needed", "arms", "difference", "reason"]).properties,
      savedUsd: Nullable(Type.Number(), "In the pooled treated sessions; null unless it may be claimed"),
    }),
  ),
});
export type TeamSavings = Static<typeof TeamSavings>;
