import { asIdentifier, asObject, type JsonObject } from "../../base/json.ts";
import type { TokenCountState } from "./token-counts.ts";

const UUID_V7 = /^[\da-f]{8}-[\da-f]{4}-7/;

interface Lineage {
  parent: string | null;
  /** The thread whose history this file may open with. */
  copiedFrom: string | null;
  /** The session that this one is a fork of. */
  forkedFrom: string | null;
  countOrigin: TokenCountState["origin"];
}

export function parseParentAndForkIds(header: JsonObject): Lineage {
  const subagent = asObject(header.source).subagent;
  const spawner =
    asIdentifier(asObject(asObject(subagent).thread_spawn).parent_thread_id) ?? asIdentifier(header.parent_thread_id);
  const root = header.session_id === header.id ? null : asIdentifier(header.session_id);
  const forked = asIdentifier(header.forked_from_id);
  const parent = subagent === undefined ? spawner : (root ?? spawner ?? forked);
  const baseThread = asIdentifier(asObject(header.history_base).thread_id);
  const originId = baseThread ?? forked ?? spawner;
  const isFork = parent === null && originId !== header.id;
  return {
    parent,
    copiedFrom: header.history_base ? null : (forked ?? spawner),
    forkedFrom: isFork ? originId : null,
    countOrigin: originId === null ? null : { threadId: originId, isCertain: baseThread !== null || isFork },
  };
}

/** Copied lines get new timestamps, but a UUIDv7 keeps its creation time. null if either id is not one. */
export function isTurnOlderThanThread(turn: string | null, thread: string): boolean | null {
  if (turn === null || !UUID_V7.test(turn) || !UUID_V7.test(thread)) return null;
  return turn.slice(0, 13) < thread.slice(0, 13);
}
