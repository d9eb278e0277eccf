import { expect, test, vi } from "vitest";
import { listThreadRecords } from "../../../daemon/team/records.ts";
import { createTestApplication } from "../../support/application.ts";

test("a thread's requests are read once for its rows and copies, and never for its digest", async () => {
  const app = createTestApplication();
  app.claude().turn().turn();
  await app.sweep();
  const context = app.application.getContext();
  const listRequests = vi.spyOn(context.store.history.requests, "list");
  const [record] = listThreadRecords(context);
  expect(listRequests).not.toHaveBeenCalled();
  const { rows, copyIds } = record.readRows();
  expect([rows.length, copyIds, listRequests.mock.calls.length]).toEqual([2, [], 1]);
});
