import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

describe("the raw formula", () => {
  const getRawEstimates = ({ estimates }) => [estimates.append?.raw, estimates.handoff.raw];

  test("prices a warm session, a cold one, an unrelated task and no session", async () => {
    const app = createTestApplication();
    const sessions = [app.claude().fill(31_500).id];
    const requestRoute = (more) => app.route({ sessions, dryRun: true, ...more });
    expect(getRawEstimates(await requestRoute())).toEqual([63_000, 101_150]);
    expect(getRawEstimates(await requestRoute({ relation: "unrelated" }))).toEqual([63_000, 65_000]);
    expect(getRawEstimates(await requestRoute({ sessions: [] }))).toEqual([undefined, 65_000]);
    const later = new Date(app.clock.now() + 5 * 60_000).toISOString();
    expect(getRawEstimates(await requestRoute({ at: later }))).toEqual([63_000 + 39_375, 39_375 + 20_000 + 78_000]);
    expect(await app.api.tasks()).toEqual({ tasks: [], next: null });
  });

  test("uses the model's own weights and the lifetime of the latest write", async () => {
    const app = createTestApplication();
    const session = app.claude({ model: "claude-opus-5-6" }).turn({ write1h: 39_900 }).turn({ read: 39_900 });
    app.skip(59);
    // r = 0.05, app = 2
    expect(getRawEstimates(await app.route({ sessions: [session.id], dryRun: true }))).toEqual([
      40_000,
      2000 + 20_000 + 72_000,
    ]);
    const changed = await app.route({ sessions: [session.id], dryRun: true, model: "claude-opus-5" });
    expect(getRawEstimates(changed)).toEqual([undefined, 2000 + 20_000 + 96_000]);
  });

  test("counts the cache lifetime from when the request was sent", async () => {
    const app = createTestApplication();
    const session = app.claude().prompt();
    app.skip(4);
    session.reply({ write: 9900 });
    app.skip(2);
    expect((await app.route({ sessions: [session.id] })).estimates.append.raw).toBe(20_000 + 12_500);
  });

  test("finds Codex warm after a long command, since the next request followed it", async () => {
    const app = createTestApplication();
    const session = app.codex().begin().record();
    app.skip(6);
    session.write("response_item", { type: "function_call_output", call_id: "make", output: "" }).record().end();
    await app.sweep();
    expect((await app.api.sessions()).sessions[0].warm).toBe(true);
  });

  test("sees a compacted session as small and cold, and says that its size is an estimate", async () => {
    const app = createTestApplication();
    const session = app.claude().turn({ write: 15_000 }).fill(150_000);
    session.write({
      type: "system",
      subtype: "compact_boundary",
      compactMetadata: { preTokens: 150_000, postTokens: 3000 },
    });
    await app.sweep();
    expect((await app.api.sessions()).sessions).toMatchObject([
      { context: 18_000, contextEstimated: true, warm: false },
    ]);
  });
});
