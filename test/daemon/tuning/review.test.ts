import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { getTuningBounds, listCandidateAdjustments } from "../../../daemon/tuning/adjustments.ts";
import { defaultSettings } from "../../../proto/settings.ts";
import { createTestApplication } from "../../support/application.ts";
import { createLowLimitApplication, Orchestrator, SMALL_TASK } from "../../support/orchestrator.ts";
import { readSettings, readTuneLog, repeatAction } from "../../support/tuning.ts";

describe("the review", () => {
  test("changes nothing on 19 tasks, and one setting on 20", async () => {
    const { app, orchestrator } = await createLowLimitApplication(19);
    await orchestrator.run({ ...SMALL_TASK, outcome: "abandoned" });
    const reason = "nothing moved: 19 of 20 tasks have been measured under these settings; 1 more needed";
    expect(await app.api.tune()).toMatchObject({ change: null, reason, tasksNeeded: 1 });

    await orchestrator.run(SMALL_TASK);
    const move = { setting: "appendLimit", before: 35_000, after: 43_500, state: "trial" };
    expect((await app.api.tune({ dryRun: true })).change).toMatchObject(move);
    expect([readSettings(app), readTuneLog(app)]).toEqual([{ appendLimit: 35_000 }, []]);

    expect((await app.api.tune()).change).toMatchObject({ ...move, id: "c1", trial: { measured: 0, needed: 20 } });
    expect([readSettings(app), (await app.api.settings()).appendLimit]).toEqual([{ appendLimit: 43_500 }, 43_500]);
    expect(JSON.parse(readFileSync(join(app.application.home.backups, "settings.before-c1.json"), "utf8"))).toEqual({
      appendLimit: 35_000,
    });
    expect(readTuneLog(app)).toEqual([
      expect.stringMatching(
        /^- \S+ c1 auto-tune: appendLimit 35000 -> 43500; median cost per task \d+k over the 20 tasks before; modelled gain/,
      ),
    ]);
    expect(await app.api.tune()).toMatchObject({ change: null, tasksNeeded: 20 });
    expect(app.store.events.listAfter(0, 1000).map(({ type }) => type)).toContain("change.trial");
  });

  test("gives the reason when no adjustment gains enough, and restarts its count after a user's change", async () => {
    const app = createTestApplication();
    const orchestrator = new Orchestrator(app);
    await repeatAction(20, () => orchestrator.run({ ...SMALL_TASK, related: false, cold: true }));
    expect(await app.api.tune()).toMatchObject({
      change: null,
      tasksNeeded: 0,
      reason: expect.stringContaining("no move has any modelled gain"),
    });
    await app.api.patchSettings({ keepWarmLead: 30 });
    expect((await app.api.tune()).tasksNeeded).toBe(20);
  });

  test("lowers handoffLimit for long tasks, unless the caller ignores that advice", async () => {
    for (const obeys of [true, false]) {
      const app = createTestApplication();
      const orchestrator = new Orchestrator(app);
      await repeatAction(20, () => orchestrator.run({ requests: 100, growth: 400_000, related: false, obeys }));
      const { change } = await app.api.tune();
      expect(change && [change.setting, change.after]).toEqual(obeys ? ["handoffLimit", 187_500] : null);
    }
  });

  test.each([
    ["raises keepWarmLead for a caller whose pings come too late", 60, 68, 69],
    ["lowers it for a punctual one", 140, 1, 119],
  ])("%s", async (_, keepWarmLead, lateSeconds, after) => {
    const app = createTestApplication();
    await app.api.patchSettings({ keepWarmLead });
    const orchestrator = new Orchestrator(app);
    async function simulateWaits(session) {
      const end = app.clock.now() + 20 * 60_000;
      for (let { wait } = await app.api.wait(session.id); wait.pingDueAt;) {
        const at = Date.parse(wait.pingDueAt) + lateSeconds * 1000;
        if (at > end) break;
        app.skip((at - app.clock.now()) / 60_000);
        const { warm } = await app.api.session(session.id);
        ({ wait } = await app.api.ping(session.id, {
          tokens: { [warm ? "cacheRead" : "cacheWrite5m"]: session.context },
        }));
      }
      app.skip((end - app.clock.now()) / 60_000);
      session.turn({ read: session.context });
      await app.api.endWait(session.id);
    }
    await repeatAction(20, () =>
      orchestrator.run({ ...SMALL_TASK, related: false, cold: true, meanwhile: simulateWaits }),
    );
    expect((await app.api.tune()).change).toMatchObject({ setting: "keepWarmLead", after });
  });

  test("only ever proposes 5% to 25%, and never away from the bounds", async () => {
    const limit = fc.integer({ min: 1000, max: 2_000_000 });
    await fc.assert(
      fc.property(limit, limit, fc.integer({ min: 1, max: 3600 }), (a, b, keepWarmLead) => {
        const settings = {
          ...defaultSettings,
          appendLimit: Math.min(a, b),
          handoffLimit: Math.max(a, b),
          keepWarmLead,
        };
        for (const { setting, before, after } of listCandidateAdjustments(settings)) {
          const { min, max } = getTuningBounds(setting, settings);
          const moved = { ...settings, [setting]: after };
          expect(Math.abs(after / before - 1)).toBeGreaterThanOrEqual(0.05 - 1e-12);
          expect(Math.abs(after / before - 1)).toBeLessThanOrEqual(0.25 + 1e-12);
          expect(after >= Math.min(min, before) && after <= Math.max(max, before)).toBe(true);
          expect(moved.handoffLimit).toBeGreaterThanOrEqual(moved.appendLimit);
        }
      }),
      { numRuns: 1000 },
    );
  });
});
