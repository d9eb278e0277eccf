import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

test.each([
  ["claude-opus-5-6", 1000, 1_000_000],
  ["claude-sonnet-5-6", 1000, 1_000_000],
  ["claude-fable-5-2", 1000, 1_000_000],
  ["claude-sonnet-4-5[1m]", 1000, 1_000_000],
  ["unknown-model[1m]", 1000, 1_000_000],
  ["claude-sonnet-4-6", 1000, 200_000],
  ["claude-opus-4-6", 1000, 200_000],
  ["claude-opus-4-6", 300_000, 1_000_000],
])("%s with a context of %i has a window of %i", async (model, context, window) => {
  const app = createTestApplication();
  expect((await app.api.session(app.claude({ model }).fill(context).id)).window).toBe(window);
});

test.each([
  ["gpt-5.5", false],
  ["gpt-5-2025-08-07", false],
  ["gpt-5.6-sol", true],
  ["gpt-6.1-sol", true],
])("the cache of %s is warm after 20 minutes: %s", async (model, warm) => {
  const app = createTestApplication();
  const session = app.codex({ model }).turn({ input: 50_000 });
  app.skip(20);
  expect((await app.api.session(session.id)).warm).toBe(warm);
  session.turn({ input: 51_000 });
  app.skip(31);
  expect((await app.api.session(session.id)).warm).toBe(false);
});
