import { type Static, Type } from "@sinclair/typebox";
import { AGENTS } from "./constants.ts";
import { Count, Name, Nullable, OneOf, Path, SessionId, StrictObject, TimeInput } from "./fields.ts";
import { SubscriptionLimit } from "./limits.ts";

export const Route = OneOf(["append", "handoff"]);
export type Route = Static<typeof Route>;

export const Relation = OneOf(
  ["related", "unrelated", "isolated"],
  "related: a handoff needs a note. isolated: always a fresh session",
);
export type Relation = Static<typeof Relation>;

export const Basis = OneOf(
  ["raw", "ratio", "lookahead", "forced"],
  "The basis of the decision; forced when there was no choice",
);
export type Basis = Static<typeof Basis>;

export const Budget = StrictObject(
  {
    cost: Type.Optional(Type.Number({ exclusiveMinimum: 0 })),
    usd: Type.Optional(Type.Number({ exclusiveMinimum: 0 })),
  },
  "`{ cost, usd }`, either or both; exceeding one raises advice, on which `runTask` stops the agent",
);
export type Budget = Static<typeof Budget>;

// The store's encoder treats the two excluded keys as special.
export const Meta = Type.Record(
  Type.String({ pattern: "^(?!(?:__proto__|toJSON)$)[\\w.-]{1,64}$" }),
  Type.String({ maxLength: 500 }),
  {
    maxProperties: 20,
    additionalProperties: false,
    description: "Your own keys, such as a worker or a pull request. `__proto__` and `toJSON` are refused",
  },
);

export const RouteRequest = StrictObject({
  cwd: Path("The project's absolute path"),
  agent: Type.Optional(OneOf(AGENTS, "claude by default")),
  lane: Type.Optional(Name("The kind of work; estimates are calibrated per lane. `default` by default")),
  label: Type.Optional(Name("A ticket or name that several tasks share")),
  model: Type.Optional(Name("The model to run; only a session that was started with it is appended to")),
  profile: Type.Optional(Name("Your name for the task's system prompt, tools and permissions; it must match too")),
  meta: Type.Optional(Meta),
  fresh: Type.Optional(Type.Boolean({ description: "Never append, but still ask a related session for a note" })),
  sessions: Type.Optional(Type.Array(SessionId, { maxItems: 64, description: "The candidates; [] means none" })),
  discover: Type.Optional(Type.Boolean({ description: "Also consider sessions that reckon did not create" })),
  relation: Type.Optional(Relation),
  brief: Type.Optional(
    StrictObject(
      { files: Type.Array(Path("A file or directory that the brief names"), { maxItems: 1000 }) },
      "`{ files }` that the task was told about",
    ),
  ),
  expectedRequests: Type.Optional(
    Type.Integer({ minimum: 1, maximum: 100_000, description: "Narrows the forecast, and informs the route" }),
  ),
  budget: Type.Optional(Budget),
  labelBudget: Type.Optional(StrictObject(Budget.properties, "The same, for all the tasks of its label together")),
  leaseSeconds: Type.Optional(
    Type.Integer({
      minimum: 5,
      maximum: 86_400,
      description: "Overrides leaseMinutes, for a caller that renews while its agent runs",
    }),
  ),
  idempotencyKey: Type.Optional(Name("Repeating a request with its key repeats its answer")),
  dryRun: Type.Optional(Type.Boolean({ description: "Open no task and take no lease" })),
  at: Type.Optional(TimeInput("With dryRun: evaluate cache expiry as of this time")),
});
export type RouteRequest = Static<typeof RouteRequest>;

export const Forecast = StrictObject({ p10: Type.Number(), p50: Type.Number(), p90: Type.Number() });
export type Forecast = Static<typeof Forecast>;

/** Every figure here is modelled, in input-token equivalents. */
export const Estimate = StrictObject({
  raw: Type.Number(),
  ratio: Nullable(Type.Number(), "Median of measured / raw; null until a window holds 5 tasks"),
  samples: Count("Tasks in that window"),
  calibrated: Type.Number({ description: "raw x ratio, or raw while there is no ratio" }),
  lookahead: Nullable(Type.Number(), "The task's mean cost plus what its context will cost later tasks"),
  forecast: Nullable(
    Forecast,
    "The task's own cost. This and lookahead are null until 20 tasks or turns have been observed",
  ),
  forecastUsd: Nullable(Forecast, "The same at list price; null for an unpriced model"),
});
export type Estimate = Static<typeof Estimate>;

export const Launch = StrictObject(
  { command: Type.String(), args: Type.Array(Type.String()), cwd: Type.String() },
  "A process that runs one turn. The prompt goes to its standard input",
);
export type Launch = Static<typeof Launch>;

export const RouteAnswer = StrictObject({
  taskId: Nullable(Type.String(), "null for a dry run"),
  route: Route,
  sessionId: Nullable(Type.String(), "The one to resume, a new UUID for a Claude handoff, null for a Codex handoff"),
  fromSessionId: Nullable(Type.String(), "The session that should write the note"),
  needsNote: Type.Boolean(),
  repeated: Type.Boolean({ description: "This idempotencyKey was seen before" }),
  launch: Launch,
  unpricedModel: Type.Optional(
    Type.String({ description: "In a dry run: the model that would run, if it is known to have no price" }),
  ),
  limits: Type.Array(SubscriptionLimit, { description: "Every agent's current subscription windows" }),
  note: Nullable(
    StrictObject({ ...Launch.properties, prompt: Type.String() }),
    "Run it first; it prints the note for the task's prompt",
  ),
  briefTemplate: Type.Array(Type.String(), {
    description: "This lane's files in the briefTemplates setting",
  }),
  basis: Basis,
  reason: Type.String(),
  estimates: StrictObject({ append: Nullable(Estimate), handoff: Estimate }),
  rejected: Type.Array(StrictObject({ sessionId: Type.String(), why: Type.String() })),
});
export type RouteAnswer = Static<typeof RouteAnswer>;
