import { expect, test } from "vitest";
import { createTestApplication } from "../../../support/application.ts";

test("an idempotency key repeats its answer, across a restart, and refuses another request", async () => {
  const app = createTestApplication();
  const answer = await app.route({ lane: "a", idempotencyKey: "k" });
  await app.restart();
  expect(await app.route({ idempotencyKey: "k", lane: "a" })).toEqual({ ...answer, repeated: true });
  await expect(app.route({ lane: "b", idempotencyKey: "k" })).rejects.toMatchObject({ code: "conflict" });
  expect((await app.api.tasks()).tasks).toHaveLength(1);
});

test("a withdrawn attempt cancels its task, unless a retry was given the same one", async () => {
  const { application, api } = createTestApplication();
  const request = { cwd: "/srv/shop", idempotencyKey: "k" };
  const first = await application.tasks.routeTask(request, "1");
  application.tasks.withdrawAttempt("1");
  const second = await application.tasks.routeTask(request, "2");
  await application.tasks.routeTask(request, "3");
  application.tasks.withdrawAttempt("2");
  application.tasks.withdrawAttempt("4");
  await expect(application.tasks.routeTask({ cwd: "/srv/shop" }, "4")).rejects.toMatchObject({ code: "conflict" });
  expect((await api.tasks()).tasks.map(({ id, state }) => [id, state])).toEqual([
    [second.taskId, "routed"],
    [first.taskId, "unmeasured"],
  ]);
});
