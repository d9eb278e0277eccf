import { type Static, Type } from "@sinclair/typebox";
import { GROUPINGS } from "./constants.ts";
import { Agent, Count, IsoTime, Name, Nullable, OneOf, Path, SessionId, StrictObject, TimeInput } from "./fields.ts";
import { RegimeNotice } from "./regime.ts";

/** The five kinds are disjoint. Codex's cache writes are `cacheWrite5m`. */
export const Tokens = StrictObject({
  input: Count(),
  cacheRead: Count(),
  cacheWrite5m: Count(),
  cacheWrite1h: Count(),
  output: Count(),
});
export type Tokens = Static<typeof Tokens>;

const Billing = OneOf(["local", "subscription"] as const, "A local model costs $0; a subscription's is at list price");
export type Billing = Static<typeof Billing>;

export const Usage = StrictObject({
  requests: Count(),
  tokens: Tokens,
  cost: Type.Number({ description: "Input-token equivalents" }),
  usd: Nullable(Type.Number(), "List price; null when a model is unpriced"),
  unpriced: Type.Optional(
    StrictObject({
      models: Type.Array(Type.String()),
      requests: Count(),
      restUsd: Type.Number({ description: "List price of the other requests" }),
    }),
  ),
  notBilledByToken: Type.Optional(Type.Array(StrictObject({ model: Type.String(), billing: Billing }))),
  lowerBound: Type.Boolean({ description: "The transcripts are known to under-report some of this" }),
});
export type Usage = Static<typeof Usage>;

const Cost = Type.Number();

/** Usage, with where its cost went. */
export const Spend = StrictObject({
  ...Usage.properties,
  usdByKind: Type.Optional(
    StrictObject(
      {
        input: Type.Number(),
        cacheRead: Type.Number(),
        cacheWrite5m: Type.Number(),
        cacheWrite1h: Type.Number(),
        output: Type.Number(),
      },
      "Of the priced requests, without web searches",
    ),
  ),
  costByKind: StrictObject({ input: Cost, cacheRead: Cost, cacheWrite5m: Cost, cacheWrite1h: Cost, output: Cost }),
  cache: StrictObject({
    hitRatio: Nullable(Type.Number(), "Reads / (input + reads + writes)"),
    saved: Type.Number({ description: "Reads x (input price - read price), as cost" }),
    savedNet: Type.Number({ description: "The same, less what writes cost over the input price" }),
    savedUsd: Nullable(Type.Number()),
    savedNetUsd: Nullable(Type.Number()),
  }),
});
export type Spend = Static<typeof Spend>;

/** Which requests a report is about. */
export const Filter = StrictObject({
  since: Type.Optional(TimeInput("Requests at or after this time; `regime` is the latest change")),
  until: Type.Optional(TimeInput("Requests before this time")),
  project: Type.Optional(Path("Only this project, with its worktrees: an absolute path or a name")),
  agent: Type.Optional(Agent),
  model: Type.Optional(Name("Only this model, or a family such as `opus`")),
  branch: Type.Optional(Name("Only this git branch")),
  pr: Type.Optional(Name("Only this pull request: `owner/repository#number`, or its number")),
  lane: Type.Optional(Name("Only the tasks of this lane")),
  label: Type.Optional(Name("Only the work with this label")),
  session: Type.Optional(SessionId),
  task: Type.Optional(Name("Only this task")),
  source: Type.Optional(Path("Only this agent directory, or `all`; by default those that the daemon reads")),
});
export type Filter = Static<typeof Filter>;

/** The fields common to every report. */
export const ReportHeader = StrictObject({
  since: Nullable(IsoTime),
  until: Nullable(IsoTime),
  lastActiveAt: Nullable(IsoTime, "Of any session at all; null if no transcript has been read"),
  regime: RegimeNotice,
  importing: Type.Boolean({ description: "Transcripts are still being read, so the figures are incomplete" }),
  transcriptsWithoutCalls: Type.Optional(Count("Their requests are counted, but their tool calls have not been read")),
  otherSources: Type.Optional(
    Type.Array(Type.String(), { description: "Agent directories whose stored requests are left out" }),
  ),
});
export type ReportHeader = Static<typeof ReportHeader>;

export const Grouping = OneOf(GROUPINGS);
export type Grouping = Static<typeof Grouping>;

export const UsageQuery = StrictObject({
  ...Filter.properties,
  by: Type.Optional(Name(`One of ${GROUPINGS.join(", ")}; or two with a comma`)),
  timeZone: Type.Optional(Name("The IANA zone or UTC offset in which days and weeks begin; by default the daemon's")),
});
export type UsageQuery = Static<typeof UsageQuery>;

export const Unattributed = StrictObject({
  sessions: Count(),
  tokens: Tokens,
  cost: Cost,
  usd: Nullable(Type.Number()),
});
export type Unattributed = Static<typeof Unattributed>;

export const UsageReport = StrictObject({
  ...Spend.properties,
  ...ReportHeader.properties,
  unattributed: Nullable(Unattributed, "Not in the totals: spend that only Claude Code's own running total shows"),
  groups: Type.Optional(
    Type.Array(
      StrictObject({
        secondKey: Type.Optional(Nullable(Type.String(), "With two groupings")),
        project: Type.Optional(Nullable(Type.String(), "By session")),
        lastActiveAt: Type.Optional(Nullable(IsoTime, "By session")),
        key: Nullable(Type.String()),
        ...Usage.properties,
        costByKind: Type.Optional(Spend.properties.costByKind),
      }),
    ),
  ),
});
export type UsageReport = Static<typeof UsageReport>;
