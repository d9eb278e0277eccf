import type { ApiRequest } from "./events.ts";
import type { RowReference } from "./rows.ts";
import type { SessionContext } from "./session-context.ts";

export interface Ping {
  at: number;
  dueAt: number | null;
  cost: number;
  /** It read the session's own context, on its own model. */
  refreshedCache: boolean;
  /** What the caller reported, or else the start of the turn that the ping left in the transcript. */
  request: ApiRequest | null;
  turnAt: number | null;
  /** Where the reported request is stored. */
  row?: RowReference;
  task: number | null;
}

/** A period in which a caller asked for a session to be kept warm. */
export interface WaitRecord {
  session: string;
  since: number;
  /** A request sent after this is the session's return to work. */
  idleUntil: number;
  endedAt: number | null;
  /** The session's own next request ended it, not the caller. */
  resumed: boolean;
  task: number | null;
  /** The session's context and the `keepWarmLead` setting when the wait began. */
  context: SessionContext;
  leadSeconds: number;
  pings: Ping[];
  /** The latest advice that has been sent out as an event. */
  lastEmittedAdvice: string | null;
}
