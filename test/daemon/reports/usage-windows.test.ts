import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

test("adjoining windows add up to the whole, and a day is the local one", async () => {
  const app = createTestApplication();
  const session = app.claude().turn({ input: 1 });
  app.skip(24 * 60);
  session.turn({ input: 10 });
  const cut = new Date(app.clock.now()).toISOString();
  expect((await app.usage({ until: cut })).tokens.input).toBe(1);
  expect((await app.usage({ since: cut })).tokens.input).toBe(10);
  expect((await app.usage({ by: "day" })).groups.at(-1).key).toBe(cut.slice(0, 10));
});
