import { expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";

test("tasks are listed newest first, filtered and paged", async () => {
  const app = createTestApplication();
  const ids = [];
  for (const lane of ["a", "b", "a", "a"]) ids.push((await app.route({ lane })).taskId);
  await app.api.cancel(ids[0]);
  const page = await app.api.tasks({ lane: "a", limit: 2 });
  expect(page.tasks.map(({ id }) => id)).toEqual([ids[3], ids[2]]);
  expect(await app.api.tasks({ lane: "a", limit: 2, cursor: page.next })).toMatchObject({
    tasks: [{ id: ids[0] }],
    next: null,
  });
  expect((await app.api.tasks({ state: "routed", since: page.tasks[1].routedAt })).tasks).toHaveLength(2);
});
