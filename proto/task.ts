import { type Static, Type } from "@sinclair/typebox";
import {
  Agent,
  Count,
  IsoTime,
  Limit,
  Name,
  Nullable,
  OneOf,
  Path,
  SessionId,
  StrictObject,
  TimeInput,
} from "./fields.ts";
import { Budget, Estimate, Forecast, Meta, Route, RouteAnswer, RouteRequest } from "./route.ts";
import { Spend, Tokens } from "./usage.ts";

export const TaskState = OneOf(["routed", "running", "measured", "unmeasured", "expired"]);
export type TaskState = Static<typeof TaskState>;

export const Outcome = OneOf(["done", "failed", "abandoned"]);
export type Outcome = Static<typeof Outcome>;

const Activity = {
  turns: Count(),
  toolCalls: Count(),
  shellCommands: Count("Among the tool calls"),
  filesChanged: Type.Array(Type.String()),
  minutes: Type.Number(),
};

/** Read from the transcripts, unless `reported`; nothing here is modelled. */
export const Measured = StrictObject({
  ...Spend.properties,
  model: Type.String({ description: "The main model, whose input price is the unit of cost" }),
  pings: Count("Keep-warm pings among the requests"),
  ...Activity,
  looksBeforeFirstEdit: Count(),
  filesReadTwice: Type.Array(Type.String()),
  offBriefReads: Nullable(Type.Array(Type.String()), "null without a brief"),
  questions: Count(),
  contextStart: Count(),
  contextEnd: Count(),
  reported: Type.Optional(
    Type.Literal(true, { description: "The caller reported this usage; no transcript confirms it" }),
  ),
});
export type Measured = Static<typeof Measured>;

export const Advice = StrictObject({
  kind: OneOf(["handoff", "budget", "unpriced", "runaway"]),
  at: IsoTime,
  message: Type.String(),
});
export type Advice = Static<typeof Advice>;

export const Git = StrictObject({ branch: Nullable(Type.String()), commit: Nullable(Type.String()) });
export type Git = Static<typeof Git>;

export const Task = StrictObject({
  id: Type.String(),
  agent: Agent,
  cwd: Type.String(),
  lane: Type.String(),
  label: Nullable(Type.String()),
  state: TaskState,
  outcome: Nullable(Outcome),
  failureReason: Nullable(Type.String(), "As given to finish"),
  model: Nullable(Type.String(), "As requested"),
  profile: Nullable(Type.String()),
  meta: Meta,
  route: Nullable(Route, "The route actually taken; null for a meter"),
  advisedRoute: Nullable(Route),
  reason: Nullable(Type.String()),
  sessions: Type.Array(Type.String(), { description: "Where the work ran" }),
  sessionId: Nullable(Type.String(), "Where it runs now; null until a Codex session is named"),
  fromSessionId: Nullable(Type.String(), "The session that was asked for the note"),
  routedAt: IsoTime,
  startedAt: Nullable(IsoTime),
  finishedAt: Nullable(IsoTime),
  expiresAt: Nullable(IsoTime, "When the lease expires, unless there is activity or a renew"),
  git: Nullable(Git, "As the task was opened"),
  budget: Nullable(Budget),
  estimates: Nullable(RouteAnswer.properties.estimates, "Both routes, as answered"),
  estimate: Nullable(Estimate, "The route actually taken, as of routing time"),
  ratio: Nullable(Type.Number(), "Measured cost / raw estimate"),
  measured: Nullable(Measured, "Live while the task runs"),
  forecast: Nullable(Forecast, "Modelled: its total cost, given its progress. null once it has ended"),
  forecastUsd: Nullable(Forecast),
  advice: Type.Array(Advice),
  missing: Nullable(Type.String(), "Why measured or ratio is null"),
});
export type Task = Static<typeof Task>;

export const MeterRequest = StrictObject({
  ...Type.Pick(RouteRequest, ["cwd", "agent", "lane", "label", "brief", "budget"]).properties,
  sessionId: Type.Optional(SessionId),
});
export type MeterRequest = Static<typeof MeterRequest>;

export const Label = StrictObject({
  label: Type.String(),
  ...Spend.properties,
  ...Activity,
  failures: Type.Array(StrictObject({ taskId: Type.String(), outcome: Outcome, reason: Nullable(Type.String()) }), {
    description: "Its failed and abandoned tasks",
  }),
  tasks: Type.Array(Task),
});
export type Label = Static<typeof Label>;

export const TaskRequests = StrictObject({
  requests: Type.Array(
    StrictObject({
      at: IsoTime,
      sessionId: Type.String(),
      role: OneOf(["work", "subagent", "compaction", "note", "ping"]),
      model: Type.String(),
      tokens: Tokens,
      context: Count(),
      cost: Type.Number(),
    }),
  ),
});
export type TaskRequests = Static<typeof TaskRequests>;

export const StartRequest = StrictObject({ sessionId: Type.Optional(SessionId), route: Type.Optional(Route) });
export type StartRequest = Static<typeof StartRequest>;

export const HandoffRequest = StrictObject({ sessionId: Type.Optional(SessionId) });
export type HandoffRequest = Static<typeof HandoffRequest>;

export const FinishRequest = StrictObject({
  outcome: Type.Optional(Outcome),
  reason: Type.Optional(Name("Why it failed or was abandoned. It is stored")),
  usage: Type.Optional(
    StrictObject(
      {
        model: Name("The model"),
        tokens: Type.Partial(Tokens),
        requests: Type.Optional(Type.Integer({ minimum: 1, maximum: 100_000 })),
      },
      "`{ model, tokens, requests }` of a run that left no transcript; a transcript takes precedence",
    ),
  ),
  questions: Type.Optional(
    Type.Integer({
      minimum: 0,
      maximum: 10_000,
      description: "Questions that the agent asked in text, not with a tool",
    }),
  ),
});
export type FinishRequest = Static<typeof FinishRequest>;

export const TaskQuery = StrictObject({
  lane: Type.Optional(Name("Only this lane")),
  label: Type.Optional(Name("Only this label")),
  state: Type.Optional(TaskState),
  outcome: Type.Optional(Outcome),
  meta: Type.Optional(
    Type.String({
      pattern: "^[^=]+=",
      maxLength: 600,
      expects: "key=value",
      description: "Only tasks with this `key=value`",
    }),
  ),
  kind: Type.Optional(OneOf(["routed", "meter"])),
  cwd: Type.Optional(Path("Only this project")),
  session: Type.Optional(SessionId),
  since: Type.Optional(TimeInput("Routed at or after this time")),
  until: Type.Optional(TimeInput("Routed before this time")),
  limit: Type.Optional(Limit),
  cursor: Type.Optional(Type.String({ pattern: "^\\d{1,15}$", expects: "the `next` of the previous page" })),
});
export type TaskQuery = Static<typeof TaskQuery>;

export const TaskPage = StrictObject({ tasks: Type.Array(Task), next: Nullable(Type.String()) });
export type TaskPage = Static<typeof TaskPage>;
