import { type Static, Type } from "@sinclair/typebox";
import { Agent, Count, IsoTime, Limit, Name, Nullable, OneOf, Path, StrictObject, TimeInput } from "./fields.ts";
import { Route } from "./route.ts";
import { Task } from "./task.ts";
import { Usage } from "./usage.ts";

/** Modelled: the first request's reading of the context. */
const Return = StrictObject({ cost: Type.Number(), usd: Nullable(Type.Number()) });

export const Wait = StrictObject({
  since: IsoTime,
  taskId: Nullable(Type.String()),
  advice: OneOf(["wait", "ping", "stop"]),
  reason: Type.String(),
  pingDueAt: Nullable(IsoTime, "null once pings would cost more than they save"),
  pings: Count(),
  pingCost: Type.Number(),
});
export type Wait = Static<typeof Wait>;

export const Session = StrictObject({
  id: Type.String(),
  agent: Agent,
  cwd: Nullable(Type.String()),
  label: Nullable(Type.String(), "The value of its latest task"),
  model: Nullable(Type.String()),
  state: OneOf(["idle", "busy", "waiting", "gone"], "gone: its transcript is no longer on disk"),
  why: Nullable(Type.String(), "What keeps it busy"),
  taskId: Nullable(Type.String(), "The task that holds its lease"),
  context: Nullable(Count(), "null before its first request"),
  contextEstimated: Type.Boolean({ description: "It was compacted, and no request has measured it since" }),
  window: Nullable(Count()),
  appendLimit: Count("The setting, or 85% of its window if that is less"),
  handoffLimit: Count("Likewise"),
  warm: Type.Boolean(),
  cacheExpiresAt: Nullable(IsoTime),
  warmReturn: Nullable(Return),
  coldReturn: Nullable(Return),
  wait: Nullable(Wait),
  lastActiveAt: IsoTime,
});
export type Session = Static<typeof Session>;

export const Outlook = StrictObject({
  session: Session,
  usage: Usage,
  freshStart: Nullable(Return, "Modelled: the first request of a fresh session"),
  task: Nullable(Task, "The task or meter that holds it"),
  next: Nullable(
    StrictObject({ route: Route, reason: Type.String() }),
    "Modelled: the route of a related task, if the session were idle",
  ),
});
export type Outlook = Static<typeof Outlook>;

export const SessionQuery = StrictObject({
  cwd: Type.Optional(Path("Only this project")),
  agent: Type.Optional(Agent),
  limit: Type.Optional(Limit),
});
export type SessionQuery = Static<typeof SessionQuery>;

export const SessionList = StrictObject({ sessions: Type.Array(Session) });
export type SessionList = Static<typeof SessionList>;

const TaskId = Type.Optional(
  Name("The task that pings are attributed to; by default the session's own, or else its next"),
);

export const WaitRequest = StrictObject({ taskId: TaskId });
export type WaitRequest = Static<typeof WaitRequest>;

const Reported = Type.Optional(Type.Integer({ minimum: 0, maximum: 100_000_000 }));

export const PingRequest = StrictObject({
  tokens: Type.Optional(
    StrictObject({
      input: Reported,
      cacheRead: Reported,
      cacheWrite5m: Reported,
      cacheWrite1h: Reported,
      output: Reported,
    }),
  ),
  model: Type.Optional(Name("If not the session's own")),
  at: Type.Optional(TimeInput("When it was sent. A repeat with the same time counts once")),
  taskId: TaskId,
});
export type PingRequest = Static<typeof PingRequest>;
