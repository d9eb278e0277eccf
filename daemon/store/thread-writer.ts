import type { Batch, ThreadBatch } from "../model/batch.ts";
import type { ApiRequest, EventByType, TranscriptEvent } from "../model/events.ts";
import type { CallRow } from "../model/rows.ts";
import { didCallSucceed } from "../model/rows.ts";
import type { Thread } from "../model/thread.ts";
import { RequestWriter } from "./request-writer.ts";
import type { Store } from "./store.ts";
import type { HistoryTables } from "./tables/history.ts";
import type { ThreadTable } from "./tables/threads.ts";
import { buildUpdatedThread } from "./update-thread.ts";

/** Applies one batch's events to its thread, inside the caller's transaction. */
export class ThreadWriter {
  /** For each thread that changed, the earliest turn that did. */
  readonly earliestChangedTurns = new Map<number, number>();
  readonly #history: HistoryTables;
  readonly #threads: ThreadTable;
  readonly #thread: Thread;
  readonly #requests: RequestWriter;
  readonly #getTurnStart: (at: number) => number;
  #turn: number;

  constructor(
    store: Store,
    batch: Batch,
    { summary, initialTurnId }: ThreadBatch,
    firstAt: number,
    getTurnStart = (at: number) => at,
  ) {
    const { history, threads } = store;
    this.#history = history;
    this.#threads = threads;
    this.#getTurnStart = getTurnStart;
    this.#thread =
      (batch.isCatchingUp && threads.find(summary.id)) || buildUpdatedThread(threads, batch, summary, firstAt);
    this.#requests = new RequestWriter(store, this.#thread, batch.sourceDirectory, (thread, turn) =>
      this.#markTurnChanged(thread, turn),
    );
    this.#turn = (initialTurnId === null ? undefined : history.turnIds.get(this.#thread.number, initialTurnId)) ?? 0;
  }

  get addedRequests(): ApiRequest[] {
    return this.#requests.addedRequests;
  }

  /** Returns the thread as it now stands. */
  applyEvents(events: TranscriptEvent[]): Thread {
    for (const event of events) this.#applyEvent(event);
    this.#markTurnChanged(this.#thread.number, this.#turn);
    this.#threads.put(this.#thread);
    return this.#thread;
  }

  #applyEvent(event: TranscriptEvent): void {
    const { requests, requestIds, turns, turnIds, compactions, compactionIds } = this.#history;
    const { number, rowCounts } = this.#thread;
    switch (event.type) {
      case "request":
        this.#requests.addThreadScopedRequest(event, this.#turn);
        break;
      case "shared":
        this.#requests.addSharedRequest(event, this.#turn);
        break;
      case "revision":
        this.#requests.reviseRequestTokens(event);
        break;
      case "uncounted":
        this.#requests.addUncountedId(event.id);
        break;
      case "compacting": {
        const row = requests.edit(number, requestIds.get(number, event.id) ?? undefined);
        if (row) Object.assign(row, { chain: "compaction", model: event.model ?? row.model });
        break;
      }
      case "call":
        this.#applyCall(event);
        break;
      case "result": {
        const row = this.#getCallForUpdate(event.id);
        if (!row) break;
        if (!row.confirmed) row.ok = event.result.ok;
        row.exited ||= event.result.exited;
        row.resultBytes = event.result.bytes;
        row.media = event.result.media;
        removeUnverifiedPaths(row);
        break;
      }
      case "verdict": {
        const row = this.#getCallForUpdate(event.id);
        if (!row) break;
        Object.assign(row, event.effect, { ok: event.ok, exited: event.exited, confirmed: true });
        removeUnverifiedPaths(row);
        break;
      }
      case "turn":
        this.#turn = turnIds.get(number, event.id) ?? rowCounts.turns;
        if (this.#turn < rowCounts.turns) break;
        turnIds.put(number, event.id, rowCounts.turns);
        turns.add(number, rowCounts.turns++, {
          ...event.turn,
          at: this.#getTurnStart(event.turn.at),
          firstRequest: rowCounts.requests,
          firstCall: rowCounts.calls,
        });
        break;
      case "compaction":
        if (compactionIds.get(number, event.id) !== undefined) break;
        compactionIds.put(number, event.id, rowCounts.compactions);
        compactions.add(number, rowCounts.compactions++, { ...event.compaction, nextRequest: rowCounts.requests });
        break;
    }
  }

  #applyCall({ id, at, name, effect, requestId, previousRequestId, copiedFromThread }: EventByType<"call">): void {
    const { calls, callIds, holders } = this.#history;
    const { number, rowCounts } = this.#thread;
    const origin = copiedFromThread === null ? undefined : this.#threads.find(copiedFromThread);
    if (origin && callIds.get(origin.number, id) !== undefined) return;
    const stored = this.#getCallForUpdate(id);
    if (stored) {
      // The file is being read again, perhaps by a better parser.
      Object.assign(stored, effect);
      removeUnverifiedPaths(stored);
      return;
    }
    const holder =
      requestId === null ? undefined : holders.get(requestId)?.find((candidate) => candidate[0] === number);
    const request = holder?.[1] ?? this.#findNextRequestIndex(previousRequestId);
    const { kind, inspects, shell, program, partial, hasLaterCommand, reads, searches, writes } = effect;
    callIds.put(number, id, rowCounts.calls);
    calls.add(number, rowCounts.calls++, {
      at,
      turn: this.#turn,
      request,
      name,
      kind,
      ok: null,
      inspects,
      shell,
      program,
      partial,
      hasLaterCommand,
      exited: false,
      media: false,
      confirmed: false,
      resultBytes: null,
      reads,
      searches,
      writes,
    });
    this.#markTurnChanged(number, this.#turn);
  }

  /** If the file is being read for its detail, that request is already stored. */
  #findNextRequestIndex(previousId: string | undefined): number {
    const { number, rowCounts } = this.#thread;
    const previous = previousId === undefined ? undefined : this.#history.requestIds.get(number, previousId);
    const turn = rowCounts.turns > 0 ? this.#history.turns.edit(number, this.#turn) : undefined;
    return Math.max((previous ?? -1) + 1, turn?.firstRequest ?? 0);
  }

  #getCallForUpdate(id: string): CallRow | undefined {
    const { number } = this.#thread;
    const row = this.#history.calls.edit(number, this.#history.callIds.get(number, id));
    if (row) this.#markTurnChanged(number, row.turn);
    return row;
  }

  #markTurnChanged(thread: number, turn: number): void {
    if (turn < (this.earliestChangedTurns.get(thread) ?? Infinity)) this.earliestChangedTurns.set(thread, turn);
  }
}

/** Nothing shows that the operands of a failed call were paths, and not other text. */
function removeUnverifiedPaths(row: CallRow): void {
  if (didCallSucceed(row) === false) Object.assign(row, { reads: [], searches: [], writes: [] });
}
