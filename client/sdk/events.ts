import { createParser } from "eventsource-parser";
import { ReckonError } from "../../proto/error.ts";
import type { ReckonEvent } from "../../proto/event.ts";
import type { HttpTransport } from "./http.ts";

export interface EventOptions {
  /** Begin after the event with this id. By default, with the first one after this call. */
  after?: number;
  /** Also emit `lines.read` when any transcript grows. */
  lines?: boolean;
  /** Ends the iteration. */
  signal?: AbortSignal;
}

interface StreamOptions extends EventOptions {
  since: Date;
  signal: AbortSignal;
  /** Called when the stream ends or cannot be opened. */
  onDisconnect?(): void;
}

const RETRY_MS = 500;

/** Yields events until `signal` aborts, and reconnects from the last event id when the daemon restarts. */
export async function* streamEvents(http: HttpTransport, { since, after, lines, signal, onDisconnect }: StreamOptions) {
  let lastEventId = after;
  while (!signal.aborted) {
    const arrived: ReckonEvent[] = [];
    const parser = createParser({ onEvent: ({ data }) => arrived.push(JSON.parse(data)) });
    try {
      const decoder = new TextDecoder();
      for await (const bytes of await http.openEventStream(
        { since: since.toISOString(), lines },
        lastEventId,
        signal,
      )) {
        parser.feed(decoder.decode(bytes, { stream: true }));
        for (const event of arrived.splice(0)) {
          lastEventId = event.id;
          yield event;
        }
      }
    } catch (error) {
      if (error instanceof ReckonError && error.status < 500) throw error;
    }
    onDisconnect?.();
    if (!signal.aborted) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
