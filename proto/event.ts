import { type Static, Type } from "@sinclair/typebox";
import { Count, IsoTime, Nullable, OneOf, StrictObject, TimeInput } from "./fields.ts";

export const ReckonEvent = StrictObject({
  id: Count(),
  type: OneOf([
    ...(["task.routed", "task.running", "task.measured", "task.unmeasured", "task.expired"] as const),
    ...(["task.cost", "task.handoff"] as const),
    ...(["advice.handoff", "advice.budget", "advice.unpriced", "advice.runaway"] as const),
    ...(["tune.reviewed", "change.trial", "change.kept", "change.rolledBack", "change.ended"] as const),
    ...(["suggestion.accepted", "suggestion.dismissed"] as const),
    ...(["budget.warning", "budget.exceeded"] as const),
    ...(["ping.due", "ping.stop", "events.lost", "lines.read"] as const),
  ]),
  at: IsoTime,
  message: Type.String(),
  taskId: Nullable(Type.String()),
  sessionId: Nullable(Type.String()),
  cost: Nullable(Type.Number(), "The task's measured cost so far"),
  usd: Nullable(Type.Number()),
});
export type ReckonEvent = Static<typeof ReckonEvent>;

export const EventQuery = StrictObject({
  since: Type.Optional(TimeInput("Begin with the events from this time, unless Last-Event-ID is sent")),
  lines: Type.Optional(Type.Boolean({ description: "Also send lines.read when any transcript has grown" })),
});
export type EventQuery = Static<typeof EventQuery>;
