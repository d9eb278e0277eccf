import { hash } from "node:crypto";
import { getPromptSize } from "../../proto/prompt-size.ts";
import type { ApiRequest, EventByType } from "../model/events.ts";
import type { RequestRow, RowReference } from "../model/rows.ts";
import type { Thread } from "../model/thread.ts";
import type { RequestHolder } from "./id-index.ts";
import { mergeRequest, mergeResponseSizes, mergeSources } from "./merge-request.ts";
import type { Store } from "./store.ts";
import type { HistoryTables } from "./tables/history.ts";
import type { ThreadTable } from "./tables/threads.ts";
/** Adds requests to one thread, so that each counts once in the whole store. */
export class RequestWriter {
  /** The requests that are new to the thread. */
  readonly addedRequests: ApiRequest[] = [];
  readonly #history: HistoryTables;
  readonly #threads: ThreadTable;
  readonly #thread: Thread;
  readonly #sourceId: string;
  readonly #onChange: (threadNumber: number, turn: number) => void;

  constructor(
    store: Store,
    thread: Thread,
    sourceDirectory: string,
    onChange: (threadNumber: number, turn: number) => void,
  ) {
    this.#history = store.history;
    this.#threads = store.threads;
    this.#thread = thread;
    this.#sourceId = store.sources.register(sourceDirectory);
    this.#onChange = onChange;
  }

  /** A request whose id is unique only within its thread. */
  addThreadScopedRequest({ id, copiedFromThread, isLikelyCopy, request }: EventByType<"request">, turn: number): void {
    const { requestIds } = this.#history;
    const origin = copiedFromThread === null ? undefined : this.#threads.find(copiedFromThread);
    const isInherited = origin ? requestIds.get(origin.number, id) !== undefined : isLikelyCopy;
    const index = requestIds.get(this.#thread.number, id);
    if (index === undefined) {
      requestIds.put(
        this.#thread.number,
        id,
        isInherited ? null : this.#appendRow(request, hashRequestId(`${this.#thread.id} ${id}`), turn, false),
      );
      return;
    }
    const row = index === null ? undefined : this.#getRowForUpdate([this.#thread.number, index]);
    if (!row) return;
    row.sources = mergeSources(row.sources, this.#sourceId);
    row.id ??= hashRequestId(`${this.#thread.id} ${id}`);
    mergeResponseSizes(row, request);
    if (!row.isUnverified) return;
    Object.assign(row, {
      isCopy: isInherited,
      model: request.model,
      mode: request.mode,
      webSearches: request.webSearches,
      isUnverified: false,
    });
  }

  reviseRequestTokens({ id, tokens }: EventByType<"revision">): void {
    const [owner] = this.#history.holders.get(id) ?? [];
    const row = owner && this.#getRowForUpdate(owner);
    const context = getPromptSize(tokens) + tokens.output;
    if (row) Object.assign(row, { tokens, context, isCopy: context === 0 });
  }

  addUncountedId(id: string): void {
    const { requestIds } = this.#history;
    if (requestIds.get(this.#thread.number, id) === undefined) requestIds.put(this.#thread.number, id, null);
  }

  /** A request that any file may repeat. Every thread that holds it gets a row, and one of them owns it. */
  addSharedRequest({ ids, isMarkedCopy, request }: EventByType<"shared">, turn: number): void {
    const { holders } = this.#history;
    const { number: threadNumber, rowCounts } = this.#thread;
    let rows: RequestHolder[] = [];
    for (const id of ids) if (rows.length === 0) rows = holders.get(id) ?? [];
    const [owner] = rows;
    let ownRow = rows.find((holder) => holder[0] === threadNumber);
    if (ownRow) this.#mergeIntoRow(ownRow, request, ids);
    else {
      ownRow = [threadNumber, rowCounts.requests, isMarkedCopy ? 1 : 0];
      const takesOwnership = !owner || this.#shouldTakeOwnership(ownRow, owner);
      this.#appendRow(request, hashSharedRequestId(ids), turn, !takesOwnership);
      if (owner && takesOwnership) this.#transferOwnership(owner, ownRow);
      if (owner) this.#recordFork(takesOwnership ? [ownRow, owner] : [owner, ownRow]);
      rows = takesOwnership ? [ownRow, ...rows] : [...rows, ownRow];
      if (ids.length === 1) holders.put(ids[0] ?? "", rows);
    }
    if (owner && owner !== ownRow) this.#mergeIntoRow(owner, request, ids);
    if (ids.length > 1) for (const id of ids) this.#indexAliasId(id, rows);
  }

  /** An id that pointed to another row shows that row to be the same response. */
  #indexAliasId(id: string, rows: RequestHolder[]): void {
    const previous = this.#history.holders.get(id);
    if (previous === rows) return;
    const [previousOwner] = previous ?? [];
    const isListed = rows.some((holder) => holder[0] === previousOwner?.[0] && holder[1] === previousOwner[1]);
    if (previousOwner && rows[0] && !isListed) this.#transferOwnership(previousOwner, rows[0]);
    this.#history.holders.put(id, rows);
  }

  #transferOwnership(from: RequestHolder, to: RequestHolder): void {
    const [previousRow, row] = [this.#getRowForUpdate(from), this.#getRowForUpdate(to)];
    if (!previousRow || !row) return;
    previousRow.isCopy = true;
    mergeRequest(row, previousRow);
    row.isUnverified ||= previousRow.isUnverified;
    row.sources = mergeSources(row.sources, previousRow.sources);
  }

  /** A session that holds a copy of another session's request is a fork of it. */
  #recordFork(holders: [owner: RequestHolder, copy: RequestHolder]): void {
    const [origin, fork] = holders.map(([number]) =>
      number === this.#thread.number ? this.#thread : this.#threads.get(number),
    );
    if (origin?.parent !== null || fork?.parent !== null || fork.forkedFrom === origin.id) return;
    fork.forkedFrom = origin.id;
    if (fork !== this.#thread) this.#threads.put(fork);
  }

  /** A fork does not mark what it copies, so the older thread owns a request, in whatever order they are read. */
  #shouldTakeOwnership(ownRow: RequestHolder, owner: RequestHolder): boolean {
    const [ownThread, other] = [this.#thread, this.#threads.get(owner[0])];
    if (!other) return true;
    const order = ownRow[2] - owner[2] || ownThread.firstAt - other.firstAt || ownThread.createdAt - other.createdAt;
    return order === 0 ? ownThread.id < other.id : order < 0;
  }

  #appendRow(request: ApiRequest, id: string, turn: number, isCopy: boolean): number {
    const { number: threadNumber, rowCounts } = this.#thread;
    const row = Object.assign(request, { id, turn, isCopy, isUnverified: false, sources: this.#sourceId });
    this.#history.requests.add(threadNumber, rowCounts.requests, row);
    this.#onChange(threadNumber, turn);
    this.addedRequests.push(request);
    return rowCounts.requests++;
  }

  #mergeIntoRow(holder: RequestHolder, request: ApiRequest, ids: string[]): void {
    const row = this.#getRowForUpdate(holder);
    if (!row) return;
    row.id ??= hashSharedRequestId(ids);
    mergeRequest(row, request);
    row.sources = mergeSources(row.sources, this.#sourceId);
  }

  #getRowForUpdate([threadNumber, index]: RowReference | RequestHolder): RequestRow | undefined {
    const row = this.#history.requests.edit(threadNumber, index);
    if (row) this.#onChange(threadNumber, row.turn);
    return row;
  }
}

const hashRequestId = (id: string) => hash("sha1", id, "base64url").slice(0, 14);

/** Of a response's several ids, the one with its time does not depend on which of its lines have been read. */
const hashSharedRequestId = (ids: string[]) => hashRequestId(ids.find((id) => id.includes("@")) ?? ids[0] ?? "");
