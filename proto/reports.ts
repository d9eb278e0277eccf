import { type Static, type TProperties, Type } from "@sinclair/typebox";
import { Agent, Count, IsoTime, Name, Nullable, OneOf, StrictObject, TimeInput } from "./fields.ts";
import { RegimeChange } from "./regime.ts";
import { Forecast } from "./route.ts";
import { Filter, ReportHeader, Spend, Unattributed } from "./usage.ts";

// Each report keeps what it read in the transcripts under `measured`, and what rests on a model under `modelled`.

const Text = Type.String();
const Amount = (description?: string) => Type.Number({ description });
const Report = <T extends TProperties>(fields: T) =>
  StrictObject({ ...ReportHeader.properties, total: Spend, ...fields });
const Tokens = (description: string) => Type.Optional(Type.Integer({ minimum: 0, maximum: 10_000_000, description }));

export const RankedQuery = StrictObject({
  ...Filter.properties,
  top: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000, description: "Rows to list; 10 by default" })),
});
export type RankedQuery = Static<typeof RankedQuery>;

export const SplitQuery = StrictObject({
  ...Filter.properties,
  excess: Tokens("Split once the context has grown by this many tokens; by default at 50k, 100k and 200k"),
});
export const JoinQuery = StrictObject({
  ...RankedQuery.properties,
  light: Tokens("The maximum context size of a session to continue; 60,000 by default"),
});

/** An amount of cost, and its share of the window's. */
export const CostShare = StrictObject({
  cost: Amount(),
  usd: Nullable(Amount(), "Of the requests that have a price; null if none has"),
  share: Nullable(Amount(), "null if the window cost nothing"),
});
export type CostShare = Static<typeof CostShare>;

export const Fit = StrictObject({
  model: Text,
  charsPerToken: Amount(),
  samples: Count(),
  fitted: Type.Boolean({ description: "false: there were too few samples, and this is the default" }),
});
export type Fit = Static<typeof Fit>;

const Output = StrictObject({ tokens: Amount(), ...CostShare.properties });

export const Breakdown = Report({
  measured: StrictObject({
    tools: Type.Array(StrictObject({ tool: Text, calls: Count(), failed: Count(), resultBytes: Count() })),
    largest: Type.Array(
      StrictObject({
        at: IsoTime,
        session: Text,
        model: Text,
        context: Count(),
        output: Count(),
        cost: Amount(),
        usd: Nullable(Amount()),
      }),
    ),
    reportedThinking: Count("Thinking tokens that the API itself reported"),
  }),
  modelled: StrictObject({
    thinking: Output,
    replies: Output,
    toolCalls: Output,
    unknown: Output,
    fits: Type.Array(Fit),
  }),
});
export type Breakdown = Static<typeof Breakdown>;

const Carried = { carried: Amount("Tokens x re-reads"), ...CostShare.properties };

export const Carry = Report({
  modelled: StrictObject({
    ...Carried,
    large: StrictObject(CostShare.properties, "Of the results of 16,000 characters or more"),
    fits: Type.Array(Fit),
    tools: Type.Array(StrictObject({ tool: Text, ...Carried })),
    results: Type.Array(
      StrictObject({
        at: IsoTime,
        session: Text,
        tool: Text,
        program: Nullable(Text, "The program of a shell call, if it is a well-known one"),
        path: Nullable(Text),
        tokens: Amount(),
        rereads: Count(),
        ...Carried,
      }),
    ),
  }),
});
export type Carry = Static<typeof Carry>;

const Origin = StrictObject({
  requests: Count(),
  written: Count("Tokens written to the cache"),
  input: Count("Tokens sent at the input price, which is how most of Codex's reach the cache"),
  ...CostShare.properties,
});

export const Cache = Report({
  measured: StrictObject({ sessionStart: Origin, newContent: Origin, afterExpiry: Origin, whileWarm: Origin }),
  /** What the rewrites cost over reading the same tokens. */
  modelled: StrictObject({ afterExpiry: CostShare, whileWarm: CostShare, assumed: Nullable(Text) }),
});
export type Cache = Static<typeof Cache>;

const Look = StrictObject({ at: IsoTime, tool: Text, target: Nullable(Text) });

export const Batching = Report({
  measured: StrictObject({
    prompts: Count(),
    requestsPerPrompt: Nullable(Amount()),
    withTools: Count("Requests that called any tool"),
    withSeveral: Count(),
    severalShare: Nullable(Amount(), "Of the requests that called any"),
    pairs: Count("Single read-only calls that directly followed one on another target"),
    sample: Type.Array(StrictObject({ session: Text, transcript: Nullable(Text), first: Look, second: Look })),
  }),
  modelled: StrictObject({ readsSaved: Count(), ...CostShare.properties }),
});
export type Batching = Static<typeof Batching>;

const Cutting = StrictObject({ cuts: Count(), ...CostShare.properties });

export const Split = Report({
  modelled: StrictObject({
    note: Count(),
    reread: Count(),
    rules: Type.Array(
      StrictObject({
        excess: Nullable(Count(), "null for the oracle, which knows how long each session will run"),
        bare: Cutting,
        withHandoff: Cutting,
      }),
    ),
  }),
});
export type Split = Static<typeof Split>;

const Joining = StrictObject({ joins: Count(), ...CostShare.properties });

export const Join = Report({
  modelled: StrictObject({
    light: Count(),
    always: Joining,
    wherePaying: Joining,
    best: Type.Array(
      StrictObject({
        session: Text,
        after: Text,
        at: IsoTime,
        pauseMinutes: Amount(),
        context: Count("The accumulated context of the preceding sessions"),
        gain: Amount(),
        usd: Amount("The gain in dollars; 0 if it is unpriced"),
      }),
    ),
  }),
});
export type Join = Static<typeof Join>;

const Spread = StrictObject({ median: Amount(), p90: Amount() });
const Projection = StrictObject({ cost: Forecast, usd: Nullable(Forecast) });

export const Baselines = Report({
  measured: StrictObject({
    lanes: Type.Array(StrictObject({ lane: Text, tasks: Count(), cost: Spread, requests: Spread, minutes: Spread })),
  }),
  modelled: StrictObject({
    fromDays: Count("The number of days that the spend rate is taken from"),
    forDays: Count(),
    total: Nullable(Projection),
    lanes: Type.Array(
      StrictObject({ lane: Nullable(Text, "null for work outside any task"), ...Projection.properties }),
    ),
    missing: Nullable(Text, "Why total is null"),
  }),
});
export type Baselines = Static<typeof Baselines>;

export const Regimes = StrictObject({
  ...ReportHeader.properties,
  changes: Type.Array(RegimeChange, { description: "Newest first" }),
  current: Type.Array(
    StrictObject({
      agent: Agent,
      project: Text,
      model: Text,
      version: Nullable(Text),
      since: IsoTime,
      young: Type.Boolean(),
    }),
    { description: "The regime of each project at the window's end, the most recently active first" },
  ),
});
export type Regimes = Static<typeof Regimes>;

export const SessionLengths = Type.Array(
  StrictObject({
    from: Count("Sessions of at least this many requests of their own"),
    to: Nullable(Count()),
    sessions: Count(),
    requests: Count(),
    costPerRequest: Nullable(Amount()),
    ...CostShare.properties,
  }),
);
export type SessionLengths = Static<typeof SessionLengths>;

export const Overview = Report({
  measured: StrictObject({ reread: CostShare, lengths: SessionLengths, unattributed: Nullable(Unattributed) }),
  modelled: StrictObject({
    levers: Type.Array(
      StrictObject({
        lever: OneOf([
          "compactAt",
          "cacheLifetime",
          "subagentCacheLifetime",
          "split",
          "join",
          "keepWarm",
          "largeResults",
        ]),
        action: Type.String({ description: "The command or setting that applies it" }),
        isCeiling: Type.Boolean({ description: "The most that it could save, not what it is expected to" }),
        what: Text,
        report: Type.String({ description: "The report, or `optimize`, that shows this figure" }),
        ...CostShare.properties,
      }),
      { description: "The highest in dollars first. They overlap, so they do not add up" },
    ),
    fits: Type.Array(Fit),
  }),
});
export type Overview = Static<typeof Overview>;

export const CompareQuery = StrictObject({
  ...Filter.properties,
  mark: Type.Optional(Name("Compare the time since this mark with an equally long period before it")),
  baseSince: Type.Optional(TimeInput("The start of the window to compare with; by default it is equally long")),
  baseUntil: Type.Optional(TimeInput("Its end; by default `since`")),
});
export type CompareQuery = Static<typeof CompareQuery>;

const Per = Nullable(StrictObject({ cost: Amount(), usd: Nullable(Amount()), cacheRead: Amount(), output: Amount() }));
const Side = Report({
  sessions: Count(),
  perRequest: Per,
  perSession: Per,
  medianSession: Nullable(StrictObject({ cost: Amount(), requests: Amount() })),
  lengths: SessionLengths,
});

export const Comparison = StrictObject({
  base: Side,
  window: Side,
  mixShift: Nullable(Amount(), "The share of requests that moved to sessions of another length"),
  comparable: Type.Boolean(),
  warning: Nullable(Text),
  modelled: StrictObject({
    likeForLike: Nullable(
      Amount(),
      "The change in cost per request, at the base window's distribution of session lengths",
    ),
  }),
});
export type Comparison = Static<typeof Comparison>;
