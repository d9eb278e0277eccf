export const MODEL = "claude-opus-4-8";

/**
 * Writes a Claude Code session whose context grows by `growth` with each request, and that compacts at `compactAt`.
 * `onThreshold` may return a later threshold for it, as the plugin's veto does.
 */
export async function writeLongSession(
  app,
  {
    requests = 300,
    growth = 1000,
    firstGrowth = growth,
    start = 20_000,
    compactAt = Infinity,
    pauseMinutes = 0,
    lifetime = "write",
    output = 200,
    onThreshold = undefined,
    ...options
  } = {},
) {
  const session = app.claude({ model: MODEL, ...options });
  let [cached, prompt, threshold, hasAsked] = [0, start, compactAt, false];
  for (let index = 0; index < requests; index++) {
    if (prompt >= threshold && onThreshold && !hasAsked) [threshold, hasAsked] = [await onThreshold(session), true];
    if (prompt >= threshold) {
      session.write({
        type: "system",
        subtype: "compact_boundary",
        compactMetadata: { trigger: "auto", preTokens: prompt },
      });
      [cached, prompt] = [0, start + 11_000];
    }
    if (index % 10 === 0) {
      app.skip(pauseMinutes);
      if (pauseMinutes > (lifetime === "write" ? 5 : 60)) cached = 0;
      session.prompt();
    }
    session.reply({
      read: cached,
      [lifetime]: prompt - cached,
      output,
      stop: index % 10 === 9 || index === requests - 1 ? "end_turn" : "tool_use",
    });
    [cached, prompt] = [prompt, prompt + (index === 0 ? firstGrowth : growth)];
  }
  return session;
}
