export const sampleLogNormal = (next, median, spread) =>
  median * Math.exp(spread * Math.sqrt(-2 * Math.log(1 - next())) * Math.cos(2 * Math.PI * next()));

/**
 * One turn with true cache figures: each request reads the context so far and adds `step` tokens, 100 of them output.
 * A session's first request writes its `start`, and a cold one writes everything again.
 */
export function simulateTurn(session, { requests = 10, step = 1000, start = 20_000, cold = false } = {}) {
  session.prompt();
  for (let i = 0; i < requests; i++) {
    const cached = i === 0 && cold ? 0 : (session.prompted ?? 0);
    session.prompted = session.prompted === undefined ? start : session.prompted + step;
    session.reply({
      read: cached,
      write: session.prompted - cached,
      stop: i === requests - 1 ? "end_turn" : "tool_use",
    });
  }
  return session;
}

/** Sessions of `turns` turns each, an hour apart. `shape` gives each turn's options. */
export function simulateHistory(app, { sessions, turns, shape = () => ({}), ...options }) {
  for (let i = 0; i < sessions; i++) {
    const session = app.claude(options);
    for (let turn = 0; turn < turns; turn++) simulateTurn(session, shape(turn));
    app.skip(60);
  }
  return app.sweep();
}
