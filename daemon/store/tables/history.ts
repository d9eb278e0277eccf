import type { RootDatabase } from "lmdb";
import type { HistoryRevision } from "../history-revision.ts";
import { GlobalIdIndex, type RequestHolder, ThreadIdIndex } from "../id-index.ts";
import { PagedTable } from "../paged-table.ts";
import { callCodec, compactionCodec, requestCodec, turnCodec } from "../row-codecs.ts";
import type { SumTable } from "./sums.ts";

/** Each thread's rows and id indexes. Every table buffers its changes until `flush`. */
export function openHistoryTables(root: RootDatabase, sums: SumTable, revision: HistoryRevision) {
  return {
    requests: new PagedTable(root.openDB({ name: "requests" }), requestCodec, (key, rows) => sums.put(key, rows)),
    calls: new PagedTable(root.openDB({ name: "calls" }), callCodec),
    turns: new PagedTable(root.openDB({ name: "turns" }), turnCodec),
    compactions: new PagedTable(root.openDB({ name: "compactions" }), compactionCodec),
    /** Every row that holds a request; the owner comes first. */
    holders: new GlobalIdIndex<RequestHolder[]>(root, "holders"),
    /** null marks a request that was inherited, and must not be counted. */
    requestIds: new ThreadIdIndex<number | null>(root, "requestIds"),
    callIds: new ThreadIdIndex<number>(root, "callIds"),
    turnIds: new ThreadIdIndex<number>(root, "turnIds"),
    compactionIds: new ThreadIdIndex<number>(root, "compactionIds"),
    /** It is last, because flushing the tables above changes it. */
    revision,
  };
}

export type HistoryTables = ReturnType<typeof openHistoryTables>;
