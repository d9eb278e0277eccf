import { once } from "node:events";
import { Readable } from "node:stream";
import type { FastifyInstance } from "fastify";
import { EVENTS_PATH } from "../../../proto/endpoint-paths.ts";
import { ReckonError } from "../../../proto/error.ts";
import { EventQuery, type ReckonEvent } from "../../../proto/event.ts";
import { parseTime } from "../../../proto/time.ts";
import { validateInput } from "../../../proto/validation.ts";
import type { Application } from "../../app/application.ts";
import { toIsoString } from "../../base/clock.ts";
import { coerceQueryParameters } from "./query-string.ts";

const HEARTBEAT_MS = 15_000;

/** Server-sent events. Each stream reads from the store at its client's pace, so a stalled one blocks nothing. */
export function registerEventStream(app: FastifyInstance, application: Application): void {
  const { events } = application.store;
  const streams = new Set<AbortController>();
  const heartbeat = setInterval(() => streams.size > 0 && events.signals.emit("added"), HEARTBEAT_MS).unref();
  app.addHook("preClose", async () => {
    clearInterval(heartbeat);
    for (const stream of streams) stream.abort();
  });

  app.get(EVENTS_PATH, { exposeHeadRoute: false }, (request, reply) => {
    const { since, lines = false } = validateInput(EventQuery, coerceQueryParameters(EventQuery, request.query));
    const last = String(request.headers["last-event-id"] ?? "");
    if (!/^\d{0,15}$/.test(last)) throw new ReckonError("invalid", "Last-Event-ID: expected the id of an event");
    const after = last
      ? Number(last)
      : since
        ? events.getLastIdBefore(parseTime("since", since, application.getContext().now))
        : events.getLastId();

    const stream = new AbortController();
    streams.add(stream);
    reply.raw.once("close", () => {
      stream.abort();
      streams.delete(stream);
    });
    reply.headers({ "content-type": "text/event-stream", "cache-control": "no-store", connection: "close" });
    return reply.send(
      Readable.from(generateEventFrames(application, after, lines, stream.signal), { highWaterMark: 1 }),
    );
  });
}

async function* generateEventFrames(
  { store: { events }, getContext }: Application,
  from: number,
  withLines: boolean,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const formatEventFrame = (event: ReckonEvent) =>
    `id: ${event.id}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
  const formatNoticeFrame = (id: number, type: ReckonEvent["type"], message: string) =>
    formatEventFrame({
      id,
      type,
      at: toIsoString(getContext().now),
      message,
      taskId: null,
      sessionId: null,
      cost: null,
      usd: null,
    });
  const formatLostEventsFrame = (id: number) =>
    formatNoticeFrame(id, "events.lost", "some events are no longer kept; read the tasks and sessions afresh");
  let reportedCommitCount = events.lineCommitCount;
  const hasUnreportedLines = () => withLines && reportedCommitCount !== events.lineCommitCount;
  // An id above the last one belongs to another store.
  let after = Math.min(from, events.getLastId());
  yield after < from ? formatLostEventsFrame(after) : `retry: 1000\nid: ${after}\n\n`;
  while (!signal.aborted) {
    const batch = events.listAfter(after, 100);
    const [first] = batch;
    if (first) {
      yield (first.id > after + 1 ? formatLostEventsFrame(first.id - 1) : "") + batch.map(formatEventFrame).join("");
      after = batch.at(-1)?.id ?? after;
    } else if (hasUnreportedLines()) {
      reportedCommitCount = events.lineCommitCount;
      yield formatNoticeFrame(after, "lines.read", "a transcript has grown");
    } else {
      await once(events.signals, withLines ? "any" : "added", { signal }).catch(() => {});
      if (!signal.aborted && events.getLastId() === after && !hasUnreportedLines()) yield ":\n\n";
    }
  }
}
