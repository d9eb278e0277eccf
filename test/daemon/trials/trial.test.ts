import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createTestApplication } from "../../support/application.ts";
import { createLowLimitApplication, Orchestrator, SMALL_TASK } from "../../support/orchestrator.ts";
import { formatToday, readSettings, readTuneLog, repeatAction, startTrial, WEEK } from "../../support/tuning.ts";

const getLatestChange = async (app) => (await app.api.changes()).changes[0];

describe("the trial", () => {
  test("rolls back a more expensive change, with the exact log line, and does not retry it at once", async () => {
    const { app, orchestrator, baseline, spend } = await startTrial();
    await repeatAction(19, () => spend(90_000));
    expect(await getLatestChange(app)).toMatchObject({ state: "trial", trial: { measured: 19, medianAfter: null } });
    await spend(90_000);
    const before = Math.round(baseline / 1000);
    expect(readTuneLog(app)[1]).toBe(
      `- ${formatToday(app)} c1 auto-tune rolled back: median cost per task ${before}k over the 20 tasks before, 90k over the 20 after`,
    );
    expect([(await getLatestChange(app)).state, readSettings(app)]).toEqual(["rolledBack", { appendLimit: 35_000 }]);
    expect(await app.api.claims()).toMatchObject({
      claims: [],
      summary: "no measured saving to report: the median did not fall",
    });

    await repeatAction(20, () => orchestrator.run(SMALL_TASK));
    expect(await app.api.tune()).toMatchObject({ change: null, reason: expect.stringContaining("was rolled back") });
    app.skip(4 * WEEK);
    expect((await app.api.tune()).change).toBeNull();
    await repeatAction(20, () => orchestrator.run(SMALL_TASK));
    expect((await app.api.tune()).change).toMatchObject({ id: "c2" });
  });

  test.each([
    ["an equal", 0],
    ["a cheaper", -1],
  ])("keeps %s one", async (_, difference) => {
    const { app, baseline, spend } = await startTrial();
    await repeatAction(20, () => spend(baseline + difference));
    expect(await getLatestChange(app)).toMatchObject({ state: "kept", trial: { medianAfter: baseline + difference } });
    expect([readSettings(app), readTuneLog(app)[1]]).toEqual([
      { appendLimit: 43_500 },
      expect.stringContaining("c1 auto-tune kept: "),
    ]);
  });

  test("takes the first 20 in routing order, and none routed before the change", async () => {
    const { app, orchestrator } = await createLowLimitApplication();
    const early = await app.route({ sessions: [] });
    await app.api.tune();
    app.claude({ id: early.sessionId }).turn();
    await app.api.finish(early.taskId);
    expect((await getLatestChange(app)).trial.measured).toBe(0);

    const slow = await repeatAction(11, () => app.route({ sessions: [] }));
    await app.api.cancel((await app.route({ sessions: [] })).taskId);
    await repeatAction(25, () => orchestrator.run(SMALL_TASK));
    expect(await getLatestChange(app)).toMatchObject({ state: "trial", trial: { measured: 9 } });
    for (const { taskId, sessionId } of slow) {
      app.claude({ id: sessionId }).turn({ input: 499_500 });
      await app.api.finish(taskId);
    }
    expect(await getLatestChange(app)).toMatchObject({ state: "rolledBack", trial: { medianAfter: 500_000 } });
  });

  test("keeps a user's other edits when it rolls back", async () => {
    const { app, spend } = await startTrial();
    writeFileSync(
      app.application.home.settings,
      JSON.stringify({ ...readSettings(app), keepWarmLead: 90, leaseMinutes: 45 }),
    );
    await app.api.mark({ text: "shorter briefs" });
    await app.api.mark({ text: "elsewhere", project: "/srv/other" });
    await repeatAction(20, () => spend(90_000));
    expect(readSettings(app)).toEqual({ appendLimit: 35_000, keepWarmLead: 90, leaseMinutes: 45 });
    expect((await app.api.claims()).unclaimed[0].notes.slice(-2)).toEqual([
      "Other settings changed meanwhile: keepWarmLead, leaseMinutes.",
      "The regime changed meanwhile: marked: shorter briefs.",
    ]);
  });

  test("ends when a user edits the setting on trial, even while the daemon is down, and keeps the edit", async () => {
    const { app, spend } = await startTrial();
    writeFileSync(app.application.home.settings, '{"appendLimit": 77000}');
    await app.restart();
    await repeatAction(20, () => spend(90_000));
    await expect(app.api.rollback("c1")).rejects.toMatchObject({ code: "conflict" });
    expect([(await getLatestChange(app)).state, readSettings(app)]).toEqual(["ended", { appendLimit: 77_000 }]);
    expect(readTuneLog(app)[1]).toBe(`- ${formatToday(app)} c1 trial ended: a person set appendLimit to 77000`);
  });

  test("defers its rollback while settings.json is invalid", async () => {
    const { app, spend } = await startTrial();
    writeFileSync(app.application.home.settings, '{"appendLimit": 43500, "leaseMinutes": ');
    await repeatAction(20, () => spend(90_000));
    expect([(await getLatestChange(app)).state, readTuneLog(app).length]).toEqual(["trial", 1]);
    writeFileSync(app.application.home.settings, '{"appendLimit": 43500, "leaseMinutes": 45}');
    expect([(await getLatestChange(app)).state, readSettings(app)]).toEqual([
      "rolledBack",
      { appendLimit: 35_000, leaseMinutes: 45 },
    ]);
    expect((await app.api.settings()).appendLimit).toBe(35_000);
  });

  test("continues past a task routed under the old value, one left running for a week, and a briefly missing file", async () => {
    const { app, spend } = await startTrial();
    const stale = app.store.tasks.get(Number(/\d+/.exec((await spend(1000)).id)));
    app.store.tasks.put({ ...stale, settings: { ...stale.settings, appendLimit: 35_000 } });
    await spend(1000, { outcome: null });
    renameSync(app.application.home.settings, `${app.application.home.settings}~`);
    expect((await app.api.settings()).appendLimit).toBe(43_500);
    renameSync(`${app.application.home.settings}~`, app.application.home.settings);
    await repeatAction(20, () => spend(1000));
    expect(await getLatestChange(app)).toMatchObject({ state: "trial", trial: { measured: 19 } });
    app.skip(WEEK);
    app.application.tuner.keepOrRollBackTrial();
    expect((await getLatestChange(app)).state).toBe("kept");
  });

  test("continues when tune.log cannot be written, and writes it later", async () => {
    const { app } = await createLowLimitApplication();
    mkdirSync(app.application.home.tuneLog);
    expect((await app.api.tune()).change.state).toBe("trial");
    await app.restart();
    expect((await app.api.health()).tuningError).toContain("tune.log (EISDIR)");
    rmSync(app.application.home.tuneLog, { recursive: true });
    app.application.tuner.keepOrRollBackTrial();
    expect([readTuneLog(app), (await app.api.health()).tuningError]).toEqual([(await getLatestChange(app)).log, null]);
  });

  test("of handoffLimit is removed from the file on rollback, stays rolled back, and never invalidates a user's edit", async () => {
    const app = createTestApplication();
    const orchestrator = new Orchestrator(app);
    const runLongTasks = () =>
      repeatAction(20, () => orchestrator.run({ requests: 100, growth: 400_000, related: false }));
    await runLongTasks();
    await app.api.tune();
    expect(app.application.settings.getPatchError({ appendLimit: 200_000 })).toBeNull();
    await app.api.rollback("c1");
    expect(readSettings(app)).toEqual({});
    app.skip(10 * WEEK);
    await repeatAction(2, runLongTasks);
    expect((await app.api.tune()).reason).toContain("c1 moved it that way and was rolled back");
  });

  test("can be rolled back manually, along with later changes of the same setting", async () => {
    const { app, orchestrator } = await startTrial();
    await repeatAction(20, () => orchestrator.run(SMALL_TASK));
    expect((await app.api.tune()).change).toMatchObject({ id: "c2", before: 43_500 });
    await app.api.patchSettings({ leaseMinutes: 45 });
    const undone = await app.api.rollback("c1");
    expect(await app.api.rollback("c1")).toEqual(undone);
    expect((await app.api.changes()).changes.map(({ state }) => state)).toEqual(["rolledBack", "rolledBack"]);
    expect([readSettings(app), readTuneLog(app).length]).toEqual([{ appendLimit: 35_000, leaseMinutes: 45 }, 5]);
    await expect(app.api.rollback("c9")).rejects.toMatchObject({ code: "not_found" });
  });
});
