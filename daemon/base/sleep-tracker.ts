import { MINUTE } from "../../proto/duration.ts";

/** The daemon observes the clock more often than this, so a longer gap means that the machine was suspended. */
const MIN_SLEEP_MS = MINUTE;
export const SLEEP_CHECK_INTERVAL_MS = MIN_SLEEP_MS / 3;
const MAX_SLEEPS = 32;

export interface Sleep {
  from: number;
  to: number;
}

export class SleepTracker {
  readonly sleeps: Sleep[] = [];
  #observedAt: number | null = null;

  observe(now: number): void {
    const from = this.#observedAt ?? now;
    if (now - from > MIN_SLEEP_MS && this.sleeps.push({ from, to: now }) > MAX_SLEEPS) this.sleeps.shift();
    this.#observedAt = now;
  }
}

export const computeAwakeMs = (sleeps: Sleep[], since: number, now: number): number =>
  sleeps.reduce((awakeMs, { from, to }) => awakeMs - Math.max(0, to - Math.max(from, since)), now - since);
