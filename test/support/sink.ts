/** An EventSink that keeps what it is given. */
export function createRecordingSink() {
  const sink = {
    events: [],
    threads: new Map(),
    addEvent: (threadId, event) => sink.events.push({ threadId, event: structuredClone(event) }),
    updateThread: (summary) => sink.threads.set(summary.id, structuredClone(summary)),
  };
  return sink;
}
