import type { CallRow, CompactionRow, RequestRow, TurnRow } from "../model/rows.ts";
import type { Thread } from "../model/thread.ts";
import type { ReadonlyStore } from "./store.ts";

/**
 * A row with its position. `begunAt` is the start of the user's turn that it belongs to. Only requests have an `index`.
 */
export type TurnScoped<Row> = Row & { begunAt: number; thread: number; subagent: boolean; index: number };

export interface TurnRows {
  requests: TurnScoped<RequestRow>[];
  calls: TurnScoped<CallRow>[];
  compactions: TurnScoped<CompactionRow>[];
}

/** A session's turns, each with the rows that it caused in any subagent. */
export class SessionTurns {
  readonly threads: Thread[];
  readonly #store: ReadonlyStore;
  readonly #turns: TurnRow[];
  readonly #startsByName = new Map<string, number>();

  constructor(store: ReadonlyStore, session: string) {
    this.#store = store;
    this.threads = store.threads.listWithDescendants(session);
    const [main] = this.threads;
    this.#turns = main ? store.history.turns.list(main.number) : [];
    for (const { name, at } of this.#turns)
      if (name !== null && !this.#startsByName.has(name)) this.#startsByName.set(name, at);
  }

  /** When each of the user's turns began, in order. */
  listStartTimes(): number[] {
    return this.#turns.map(({ at }) => at).sort((a, b) => a - b);
  }

  /** The start of the earliest user's turn that `thread`'s turns from the index `turn` on belong to. */
  getEarliestTurnStart(thread: Thread, turn: number): number {
    const turns = this.#listTurns(thread).slice(turn);
    return turns.reduce((earliest, turn) => Math.min(earliest, this.#getUserTurnStart(thread, turn)), Infinity);
  }

  /** The rows of the turns whose start time `includes` accepts, each kind in time order, without copied requests. */
  listRows(includes: (begunAt: number) => boolean, withCalls = true): TurnRows {
    const { history } = this.#store;
    const turnRows: TurnRows = { requests: [], calls: [], compactions: [] };
    for (const thread of this.threads) {
      const turns = this.#listTurns(thread);
      const starts = turns.map((turn) => this.#getUserTurnStart(thread, turn));
      const first = turns[starts.findIndex(includes)];
      if (!first) continue;
      const subagent = thread !== this.threads[0];
      const addRow = <Row extends object>(target: TurnScoped<Row>[], row: Row, turn: number, index = 0) => {
        const begunAt = starts[turn];
        if (begunAt !== undefined && includes(begunAt))
          target.push(Object.assign(row, { begunAt, thread: thread.number, subagent, index }));
      };

      const requests = history.requests.list(thread.number, first.firstRequest);
      for (const [index, row] of requests.entries())
        if (!row.isCopy) addRow(turnRows.requests, row, row.turn, first.firstRequest + index);
      for (const row of withCalls ? history.calls.list(thread.number, first.firstCall) : []) {
        if (!requests[row.request - first.firstRequest]?.isCopy) addRow(turnRows.calls, row, row.turn);
      }
      for (const row of thread.rowCounts.compactions > 0 ? history.compactions.list(thread.number) : []) {
        addRow(
          turnRows.compactions,
          row,
          turns.findLastIndex((turn) => turn.at <= row.at),
        );
      }
    }
    for (const rows of [turnRows.requests, turnRows.calls, turnRows.compactions]) rows.sort((a, b) => a.at - b.at);
    return turnRows;
  }

  /** The session's latest main-chain request before a time, copied or not. */
  findRequestBefore(at: number): RequestRow | undefined {
    const [main] = this.threads;
    if (!main) return undefined;
    const firstIndex = this.#turns.findLast((turn) => turn.at < at)?.firstRequest ?? 0;
    const findLatestFrom = (index: number) =>
      this.#store.history.requests
        .list(main.number, index)
        .findLast((row) => row.chain === "main" && row.at < at && row.context > 0);
    return findLatestFrom(firstIndex) ?? (firstIndex > 0 ? findLatestFrom(0) : undefined);
  }

  #listTurns(thread: Thread): TurnRow[] {
    return thread.number === this.threads[0]?.number ? this.#turns : this.#store.history.turns.list(thread.number);
  }

  /** A subagent's turn belongs to the user's turn that it names, or else to the one under way when it began. */
  #getUserTurnStart(thread: Thread, turn: TurnRow): number {
    if (thread.number === this.threads[0]?.number) return turn.at;
    const named = turn.cause === null ? undefined : this.#startsByName.get(turn.cause);
    return (
      named ??
      (this.#turns.reduce((at, otherTurn) => (otherTurn.at <= turn.at ? Math.max(at, otherTurn.at) : at), 0) || turn.at)
    );
  }
}
