import type { Static } from "@sinclair/typebox";
import { Type } from "@sinclair/typebox";
import { Count, IsoTime, Nullable, StrictObject } from "./fields.ts";
import { Carry } from "./reports.ts";
import { Session } from "./session.ts";
import { ReportHeader, Spend, Usage } from "./usage.ts";

export const SessionReport = StrictObject({
  session: Session,
  usage: Spend,
  project: Nullable(Type.String()),
  pullRequests: Type.Array(Type.String()),
  startedAt: IsoTime,
  transcriptsWithoutCalls: ReportHeader.properties.transcriptsWithoutCalls,
  driver: Type.String({ description: "What drove the cost, in one sentence" }),
  advice: Nullable(Type.String(), "A command that addresses that cause"),
  timeline: Type.Array(
    StrictObject({
      at: IsoTime,
      requests: Count(),
      context: Count(),
      usd: Type.Number({ description: "With its subagents' requests since the last point" }),
    }),
    { description: "The main conversation, request by request; past 1,000 requests, each point stands for several" },
  ),
  subagents: Type.Array(
    StrictObject({ id: Type.String(), startedAt: IsoTime, model: Nullable(Type.String()), usage: Usage }),
    { description: "Most expensive first" },
  ),
  compactions: Type.Array(StrictObject({ at: IsoTime, contextBefore: Nullable(Count()), manual: Type.Boolean() })),
  cacheMisses: Type.Array(
    StrictObject({
      at: IsoTime,
      tokens: Count(),
      expired: Type.Boolean(),
      usd: Type.Number({ description: "The cost in excess of a cache read" }),
    }),
  ),
  turns: Type.Array(StrictObject({ at: IsoTime, usage: Usage }), {
    description: "The most expensive prompts, each with the requests that it caused",
  }),
  modelled: StrictObject({ results: Carry.properties.modelled.properties.results }),
});
export type SessionReport = Static<typeof SessionReport>;
