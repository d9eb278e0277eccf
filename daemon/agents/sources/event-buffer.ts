import type { ThreadBatch } from "../../model/batch.ts";
import type { Cursor } from "../../model/cursor.ts";
import type { ThreadSummary, TranscriptEvent } from "../../model/events.ts";
import type { EventSink } from "../adapter.ts";
/** Collects a parser's output by thread, and tracks each thread's turn in progress from one batch to the next. */
export class EventBuffer implements EventSink {
  readonly #turnIds: Map<string, string | null>;
  #openCallIds = new Set<string>();
  #summaries = new Map<string, ThreadSummary>();
  #events = new Map<string, TranscriptEvent[]>();

  readonly skipsDetail: boolean;
  /** Set while it is given lines whose requests are already stored. */
  skipsRequests = false;
  eventCount = 0;

  constructor(threads: Cursor["threads"], skipsDetail = false) {
    this.skipsDetail = skipsDetail;
    this.#turnIds = new Map(threads);
  }

  /** A call in the buffer has no result yet. */
  get hasOpenCall(): boolean {
    return this.#openCallIds.size > 0;
  }

  updateThread(summary: ThreadSummary): void {
    this.#summaries.set(summary.id, summary);
  }

  addEvent(threadId: string, event: TranscriptEvent): void {
    const isDetail = event.type === "call" || event.type === "result" || event.type === "verdict";
    // A call is stored under its turn, and a thread's own request gets the sizes of its response in the second pass.
    const isInBothPasses = event.type === "turn" || event.type === "request";
    if (isDetail ? this.skipsDetail : this.skipsRequests && !isInBothPasses) return;
    this.eventCount++;
    if (event.type === "call") this.#openCallIds.add(event.id);
    else if (event.type === "result" || event.type === "verdict") this.#openCallIds.delete(event.id);
    const events = this.#events.get(threadId);
    if (events) events.push(event);
    else this.#events.set(threadId, [event]);
  }

  /** The latest time in any reported thread. */
  getLatestTimestamp(): number {
    return Math.max(0, ...this.#summaries.values().map(({ lastAt }) => lastAt));
  }

  /** Empties the buffer. `cursorThreads` is the state from which the next batch resumes. */
  takeBatch(): { threads: ThreadBatch[]; cursorThreads: Cursor["threads"] } {
    const threads = Array.from(new Set(this.#summaries.values()), (summary) => ({
      summary,
      initialTurnId: this.#turnIds.get(summary.id) ?? null,
      events: this.#events.get(summary.id) ?? [],
    }));
    for (const { summary } of threads) this.#turnIds.set(summary.id, summary.turn);
    this.#summaries = new Map();
    this.#events = new Map();
    this.eventCount = 0;
    this.#openCallIds = new Set();
    return { threads, cursorThreads: [...this.#turnIds] };
  }
}
