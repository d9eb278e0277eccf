import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { ReckonError } from "../../../proto/error.ts";
import { streamEvents } from "../../sdk/events.ts";
import { http } from "./connection.ts";

const RETRY_MS = 2000;
const UPDATE_CHANNEL_NAME = "reckon-updates";

const updateEvents = new EventTarget();
const tabChannel = new BroadcastChannel(UPDATE_CHANNEL_NAME);
tabChannel.onmessage = () => updateEvents.dispatchEvent(new Event("update"));

/** Makes every view reload, in every tab. */
export function refreshViews(): void {
  updateEvents.dispatchEvent(new Event("update"));
  tabChannel.postMessage(null);
}

/** Like `refreshViews`, but this tab skips each view's `minIntervalMs`, so that a button's effect shows at once. */
export function refreshViewsNow(): void {
  refreshViews();
  updateEvents.dispatchEvent(new Event("flush"));
}

/** A browser allows six connections to a host, so one tab at a time holds the stream for all. */
export function subscribeToDaemonEvents(): Promise<never> {
  return navigator.locks.request(UPDATE_CHANNEL_NAME, async () => {
    for (;;) {
      const options = { since: new Date(), signal: new AbortController().signal, lines: true };
      refreshViews();
      try {
        for await (const _ of streamEvents(http, { ...options, onDisconnect: refreshViews })) refreshViews();
      } catch {
        // The API key was rejected; another tab may still send a valid one.
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  });
}

export interface LiveData<T> {
  data?: T;
  error?: ReckonError;
  /** `data` is for earlier inputs. */
  isOutdated?: boolean;
}

interface LiveOptions<T> {
  minIntervalMs?: number;
  /** For data that changes with time alone, or with a file that sends no event. */
  pollMs?: number;
  /** For slow data: a view starts with the last response that any view stored here, while it loads a new one. */
  cache?: { data?: T };
  /** While this is false, nothing is loaded. */
  isEnabled?: boolean;
}

/** Loads data, and reloads it after an event or a failure, but not while the tab is hidden. */
export function useLiveData<T>(
  load: () => Promise<T>,
  inputs: unknown[] = [],
  { minIntervalMs = 500, pollMs = 60_000, cache = {}, isEnabled = true }: LiveOptions<T> = {},
): LiveData<T> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<LiveData<T> & { key: string }>({
    key,
    data: cache.data,
    isOutdated: cache.data !== undefined,
  });
  // `useEffect` would delay the request until after the next paint.
  useLayoutEffect(() => {
    if (!isEnabled) return;
    let [isStale, isReloading, isUnmounted] = [true, false, false];
    let flushed = Promise.withResolvers<void>();
    async function reloadData(): Promise<void> {
      if (isReloading || isUnmounted || !isStale || document.hidden) return;
      [isStale, isReloading] = [false, true];
      flushed = Promise.withResolvers();
      let delayMs = minIntervalMs;
      try {
        const data = await load();
        cache.data = data;
        if (!isUnmounted) setState({ key, data });
      } catch (cause) {
        const error = cause instanceof ReckonError ? cause : new ReckonError("internal", String(cause));
        [isStale, delayMs] = [true, RETRY_MS];
        if (!isUnmounted)
          setState((previous) => ({ key, error, data: previous.key === key ? previous.data : undefined }));
      }
      setTimeout(flushed.resolve, delayMs);
      await flushed.promise;
      isReloading = false;
      void reloadData();
    }
    const invalidateAndReload = () => {
      isStale = true;
      void reloadData();
    };
    const timer = setInterval(invalidateAndReload, pollMs);
    const listeners = new AbortController();
    const { signal } = listeners;
    updateEvents.addEventListener("update", invalidateAndReload, { signal });
    updateEvents.addEventListener("flush", () => flushed.resolve(), { signal });
    document.addEventListener("visibilitychange", reloadData, { signal });
    void reloadData();
    return () => {
      isUnmounted = true;
      clearInterval(timer);
      listeners.abort();
    };
  }, [key, isEnabled]);
  return state.key === key ? state : { data: state.data, isOutdated: true };
}

/** The current time in ms, updated every second. */
export function useCurrentTime(): number {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}
