import type { ApiRequest } from "../model/events.ts";
import type { RowReference } from "../model/rows.ts";
import type { Thread } from "../model/thread.ts";
import type { Store } from "./store.ts";

/** Reported pings form a child thread of their session: they count in usage, but belong to no turn. */
export function addPingRequest({ threads, history }: Store, session: Thread, request: ApiRequest): RowReference {
  const id = `${session.id}/pings`;
  const thread = threads.find(id) ?? {
    ...session,
    id,
    number: threads.getNextNumber(),
    parent: session.id,
    paths: [],
    turnInProgress: false,
    contextState: null,
    reportedTotals: null,
    subagentReports: [],
    rowCounts: { requests: 0, calls: 0, turns: 0, compactions: 0 },
  };
  const sources =
    history.requests.list(session.number, Math.max(0, session.rowCounts.requests - 1))[0]?.sources ?? null;
  const index = thread.rowCounts.requests++;
  history.requests.add(thread.number, index, {
    ...request,
    id: null,
    turn: 0,
    isCopy: false,
    isUnverified: false,
    sources,
  });
  threads.put({ ...thread, lastAt: Math.max(thread.lastAt, request.at) });
  return [thread.number, index];
}
