import type { ApiRequest, CallEffect, Compaction, Turn } from "./events.ts";

export interface RequestRow extends ApiRequest {
  /** A hash of the agent's own id, so it is the same on every machine. null if no transcript has given it. */
  id: string | null;
  turn: number;
  /** Another thread owns this request. It is kept as part of this thread's context, and is not counted. */
  isCopy: boolean;
  /** Format 2 stored it, perhaps wrongly, and no transcript has confirmed it since. */
  isUnverified: boolean;
  /** The ids of the source directories that hold it, comma-separated. null if that is not known. */
  sources: string | null;
}

export interface CallRow extends CallEffect {
  at: number;
  turn: number;
  /** The index of the request that made it. */
  request: number;
  name: string;
  /** null until its result has been read. */
  ok: boolean | null;
  exited: boolean;
  resultBytes: number | null;
  media: boolean;
  /** `ok` is from the CLI's own record, which a result's text does not override. */
  confirmed: boolean;
}

export interface TurnRow extends Turn {
  /** Lower bounds on the indexes of this turn's rows. */
  firstRequest: number;
  firstCall: number;
}

export interface CompactionRow extends Compaction {
  /** The index of the first request after it. */
  nextRequest: number;
}

export type RowReference = [thread: number, index: number];

/** In `sed -i … && npm test`, a failure is far more likely the tests' than the edit's. */
export const didCallSucceed = (call: CallRow): boolean | null => (call.exited && call.hasLaterCommand) || call.ok;
