import { setTimeout } from "node:timers/promises";

export interface Clock {
  now(): number;
  sleep(durationMs: number): Promise<void>;
}

export const systemClock: Clock = { now: () => Date.now(), sleep: (durationMs) => setTimeout(durationMs) };

export const toIsoString = (at: number): string => new Date(at).toISOString();

export const toIsoStringOrNull = (at: number | null): string | null => (at === null ? null : toIsoString(at));
