import { type Static, Type } from "@sinclair/typebox";
import { Factor } from "./calibration.ts";
import { Agent, Count, IsoTime, Nullable, OneOf, StrictObject, TimeInput } from "./fields.ts";
import { Estimate } from "./route.ts";
import { Usage } from "./usage.ts";

export const BacktestQuery = StrictObject({
  since: Type.Optional(TimeInput("Turns started at or after this time")),
  until: Type.Optional(TimeInput("Turns started before this time")),
  reread: Type.Optional(
    Type.Integer({ minimum: 0, maximum: 1_000_000, description: "Tokens read again after a handoff" }),
  ),
  readWeight: Type.Optional(
    Type.Number({ exclusiveMinimum: 0, maximum: 1, description: "Overrides each model's cache read weight" }),
  ),
});
export type BacktestQuery = Static<typeof BacktestQuery>;

export const Backtest = StrictObject({
  turns: Count(),
  measured: Nullable(
    StrictObject({
      turns: Count("Turns that had a forecast"),
      typicalError: StrictObject({ raw: Factor, ratio: Factor, p50: Factor, p50GivenRequests: Factor }),
      rangeHeld: Type.Number({ description: "The share of turns that cost between p10 and p90" }),
    }),
  ),
  missing: Nullable(Type.String(), "Why measured is null"),
  modelled: StrictObject({
    reread: Count(),
    note: Count(),
    readWeight: Nullable(Type.Number()),
    appendLimit: Count(),
    threshold: Count(),
    policies: Type.Array(
      StrictObject({
        policy: OneOf([
          "actual",
          "alwaysAppend",
          "alwaysFresh",
          "threshold",
          "thresholdOrUnrelated",
          "raw",
          "ratio",
          "lookahead",
          "hindsight",
        ]),
        cost: Type.Number(),
        usd: Nullable(Type.Number(), "null if a model has no price, and for hindsight, which minimizes cost"),
        overHindsight: Type.Number({ description: "0.05 is 5% more expensive" }),
        handoffs: Nullable(Count()),
      }),
    ),
    caveat: Type.String(),
  }),
});
export type Backtest = Static<typeof Backtest>;

export const Bench = StrictObject({
  transcripts: Type.Array(
    StrictObject({
      sessionId: Type.String(),
      agent: Agent,
      cwd: Nullable(Type.String()),
      lastActiveAt: IsoTime,
      bytes: Count(),
      turns: Count(),
      measured: Usage,
      estimate: Estimate,
    }),
  ),
  caveat: Type.String(),
});
export type Bench = Static<typeof Bench>;
