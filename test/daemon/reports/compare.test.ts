import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

describe("compare", () => {
  async function createTwoWeeks(first, second) {
    const app = createTestApplication();
    for (const [sessions, requests, output] of [first, second]) {
      app.skip(7 * 24 * 60);
      for (let i = 0; i < sessions; i++) {
        const session = app.claude();
        for (let n = 0; n < requests; n++) session.turn({ output });
      }
    }
    app.skip(60);
    await app.sweep();
    return app.api.compare();
  }

  test("gives figures per request and per session", async () => {
    expect(await createTwoWeeks([20, 4, 100], [30, 8, 80])).toMatchObject({
      base: { sessions: 20, perRequest: { cost: 500 }, perSession: { cost: 2000 } },
      window: { sessions: 30, perRequest: { cost: 400 }, perSession: { cost: 3200 }, medianSession: { requests: 8 } },
      comparable: true,
      warning: null,
      modelled: { likeForLike: -0.2 },
    });
  });

  test("gives no figure for a window with too few requests", async () => {
    expect(await createTwoWeeks([20, 4, 100], [1, 13, 300])).toMatchObject({
      comparable: false,
      warning: "the window has only 13 requests in 1 session, and a comparison needs 50 requests",
      modelled: { likeForLike: null },
    });
  });

  test("takes a mark by part of its text, and lists the choices if several fit", async () => {
    const app = createTestApplication();
    await app.api.mark({ text: "shorter briefs" });
    app.skip(60);
    const { at } = await app.api.mark({ text: "shorter tests" });
    app.skip(60);
    expect((await app.api.compare({ mark: "tests" })).window.since).toBe(at);
    await expect(app.api.compare({ mark: "shorter" })).rejects.toThrow('"shorter tests", "shorter briefs"');
  });

  test("warns when the sessions are of other lengths", async () => {
    expect(await createTwoWeeks([15, 4, 100], [1, 60, 100])).toMatchObject({
      comparable: false,
      warning: expect.stringContaining("100.0% of requests moved"),
      modelled: { likeForLike: null },
    });
  });
});
