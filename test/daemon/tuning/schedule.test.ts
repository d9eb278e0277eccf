import { describe, expect, test } from "vitest";
import { runDueReviewAndReschedule } from "../../../daemon/tuning/schedule.ts";
import { createTestApplication } from "../../support/application.ts";
import { spawnDaemon, waitUntil } from "../../support/process.ts";
import { repeatAction, WEEK } from "../../support/tuning.ts";

describe("the schedule", () => {
  const countReviews = (app) =>
    app.store.events.listAfter(0, 1000).filter(({ type }) => type === "tune.reviewed").length;
  const runScheduledReview = (app) => runDueReviewAndReschedule(app.application.getContext, app.application.tuner);

  test("runs once for however many weeks were missed, and not at all when off", async () => {
    const app = createTestApplication();
    await runScheduledReview(app);
    expect(countReviews(app)).toBe(0);
    await app.restart({ downMinutes: 3 * WEEK });
    await repeatAction(3, () => runScheduledReview(app));
    expect(countReviews(app)).toBe(1);
    app.skip(WEEK);
    await repeatAction(3, () => runScheduledReview(app));
    expect(countReviews(app)).toBe(2);

    await app.api.patchSettings({ autoTune: false });
    app.skip(WEEK);
    await runScheduledReview(app);
    expect([countReviews(app), (await app.api.changes()).nextReviewAt]).toEqual([2, null]);
  });

  test("follows a cron expression in a time zone, in the daemon too", async () => {
    const app = createTestApplication();
    const { client } = await spawnDaemon(app.env);
    for (const patch of [{ tuneSchedule: "weekly" }, { tuneSchedule: "0 0 31 2 *" }, { tuneTimeZone: "Mars/Base" }]) {
      await expect(client.patchSettings(patch)).rejects.toMatchObject({
        message: expect.stringMatching(`^${Object.keys(patch)[0]}: `),
      });
    }
    await client.patchSettings({ tuneSchedule: "30 9 * * 1", tuneTimeZone: "Asia/Tokyo" });
    const next = await waitUntil(async () => /T00:30:00/.exec((await client.changes()).nextReviewAt)?.input);
    expect(new Date(next).getUTCDay()).toBe(1);
    await client.patchSettings({ tuneSchedule: "* * * * * *" });
    expect((await waitUntil(async () => (await client.changes()).lastReview)).reason).toContain("20 more needed");
  });
});
