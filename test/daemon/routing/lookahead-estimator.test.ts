import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { simulateHistory, simulateTurn } from "../../support/history.ts";

const requestRoute = (app, session, request) => app.route({ sessions: [session.id], dryRun: true, ...request });

test("the look-ahead rejects a route that is cheaper now but more expensive over the next five tasks", async () => {
  /** What six small tasks really cost, after a first route, in a session that begins at 70,000 tokens. */
  async function computeCosts(route) {
    const app = createTestApplication();
    await simulateHistory(app, { sessions: 3, turns: 12, shape: () => ({ requests: 6, step: 500 }) });
    let session = simulateTurn(app.claude(), { requests: 1, start: 70_000 });
    const answer = await app.route({ sessions: [session.id] });
    const spent = [];
    for (let i = 0; i < 6; i++) {
      const { taskId } = i === 0 ? answer : await app.route({ sessions: [session.id] });
      const fresh = i === 0 && route === "handoff";
      const { sessionId } = await app.api.start(taskId, fresh ? { route } : { route: "append", sessionId: session.id });
      if (fresh) {
        session.turn({ read: 70_000, output: 4000 });
        session = app.claude({ id: sessionId });
      }
      // The new session starts with the note, and 10,000 tokens read again.
      simulateTurn(session, { requests: 6, step: 500, start: 34_000 });
      spent.push((await app.api.finish(taskId)).measured.cost);
    }
    return { answer, first: spent[0], total: spent.reduce((a, b) => a + b) };
  }
  const [append, handoff] = [await computeCosts("append"), await computeCosts("handoff")];
  expect(append.first).toBeLessThan(handoff.first);
  expect(append.total).toBeGreaterThan(handoff.total);
  const { route, basis, reason, estimates } = append.answer;
  expect(estimates.append.forecast.p50).toBeLessThan(estimates.handoff.forecast.p50);
  expect([route, basis]).toEqual(["handoff", "lookahead"]);
  expect(reason).toMatch(
    /^append ~\d+k vs handoff ~\d+k \(look-ahead on 37 shapes of this project: this task ~\d+k vs ~\d+k, later/,
  );
});

test("the look-ahead appends the same task where sessions are never continued", async () => {
  const app = createTestApplication();
  await simulateHistory(app, { sessions: 36, turns: 1, shape: () => ({ requests: 6, step: 500 }) });
  expect(await requestRoute(app, simulateTurn(app.claude(), { requests: 1, start: 70_000 }))).toMatchObject({
    route: "append",
    basis: "lookahead",
  });
});

test("the look-ahead decides from the 20th shape on, unless the policy is the ratio", async () => {
  const app = createTestApplication();
  await simulateHistory(app, { sessions: 2, turns: 9 });
  const session = simulateTurn(app.claude());
  expect(await requestRoute(app, session)).toMatchObject({
    basis: "raw",
    estimates: { append: { lookahead: null, forecast: null } },
  });
  simulateTurn(session);
  expect((await requestRoute(app, session)).basis).toBe("lookahead");
  await app.api.patchSettings({ policy: "ratio" });
  const append = { raw: 78_200, calibrated: 78_200, lookahead: expect.any(Number), forecast: expect.any(Object) };
  expect(await requestRoute(app, session)).toMatchObject({ basis: "raw", estimates: { append } });
});

test("the look-ahead accounts for relation, cache warmth and a model change, and picks the cheapest candidate", async () => {
  const app = createTestApplication();
  await simulateHistory(app, { sessions: 8, turns: 3, model: "claude-opus-5", shape: () => ({ requests: 5 }) });
  const projectAt = (start) => simulateTurn(app.claude({ model: "claude-opus-5" }), { requests: 1, start });
  const cold = projectAt(35_000);
  app.skip(10);
  const warm = projectAt(45_000);
  expect(await app.route({ sessions: [cold.id, warm.id], dryRun: true })).toMatchObject({
    route: "append",
    sessionId: warm.id,
  });
  expect(await requestRoute(app, cold, { relation: "unrelated" })).toMatchObject({
    route: "handoff",
    needsNote: false,
  });
  expect((await requestRoute(app, warm, { model: "opus" })).route).toBe("append");
  expect(await requestRoute(app, warm, { model: "claude-sonnet-5" })).toMatchObject({
    route: "handoff",
    fromSessionId: warm.id,
  });
});
