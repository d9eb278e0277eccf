import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../../daemon/base/clock.ts";
import { FILE_TIME_RESOLUTION_MS } from "../../../daemon/base/directory-walk.ts";
import { silentLog } from "../../../daemon/base/log.ts";
import { TranscriptWatcher } from "../../../daemon/server/watcher.ts";
import { createTestApplication } from "../../support/application.ts";
import { waitUntil } from "../../support/process.ts";

const countWatches = () => process.getActiveResourcesInfo().filter((type) => type === "FSEventWrap").length;

/** Only the first sweep runs, so that every later line must come through a watch. */
async function startWatcher(app) {
  // An earlier test's watches close asynchronously.
  await waitUntil(() => countWatches() === 0);
  const { tailer, finder } = app.application;
  const watcher = new TranscriptWatcher(tailer, finder, systemClock, silentLog);
  onTestFinished(() => watcher.stop());
  await watcher.start();
  vi.spyOn(tailer, "importRequests").mockReturnValue(new Promise(() => {}));
}

test("one watch on a directory reports new lines in any of its files", async () => {
  const app = createTestApplication();
  const sessions = Array.from({ length: 30 }, () => app.claude().turn());
  await startWatcher(app);
  // The root, and the project's directory.
  await waitUntil(() => countWatches() >= 2);
  for (const [index, session] of [sessions[7], sessions[7], app.claude()].entries()) {
    session.turn();
    await waitUntil(() => app.rows("requests").length === 31 + index);
  }
  expect(countWatches()).toBe(2);
});

test("reads the files of directories that appear before their own watch begins", async () => {
  const app = createTestApplication();
  const session = app.claude().turn();
  await startWatcher(app);
  session.subagent().turn();
  app.claude({ cwd: "/srv/other" }).turn().subagent().turn();
  expect(await waitUntil(() => app.rows("requests").length === 4)).toBe(true);
});

test("reads an old directory that is moved in, and one that is deleted and created again", async () => {
  const app = createTestApplication();
  const [kept, moved] = [app.claude().turn(), app.claude({ cwd: "/srv/other" }).turn()];
  const outside = join(app.dir, "outside");
  renameSync(dirname(moved.path), outside);
  await sleep(FILE_TIME_RESOLUTION_MS + 50);
  await startWatcher(app);
  // The root's watch is ready before that of the project.
  kept.turn();
  await waitUntil(() => app.rows("requests").length === 2);
  renameSync(outside, dirname(moved.path));
  await waitUntil(() => app.rows("requests").length === 3);
  rmSync(dirname(kept.path), { recursive: true });
  app.claude().turn();
  expect(await waitUntil(() => app.rows("requests").length === 4)).toBe(true);
});

test("reads a transcript that is a symbolic link when its target grows", async () => {
  const app = createTestApplication();
  const session = app.claude().turn();
  renameSync(session.path, join(app.dir, "target"));
  symlinkSync(join(app.dir, "target"), session.path);
  await startWatcher(app);
  await waitUntil(() => countWatches() === 2);
  await sleep(500);
  session.turn();
  expect(await waitUntil(() => app.rows("requests").length === 2)).toBe(true);
});

test("watches the root of every agent", async () => {
  const app = createTestApplication();
  const roots = new Set(app.application.finder.roots.map(({ root }) => root));
  for (const root of roots) mkdirSync(root, { recursive: true });
  await startWatcher(app);
  expect(await waitUntil(() => countWatches() >= roots.size)).toBe(true);
});

test("a lease during the first import does not make the watcher read the backlog too", async () => {
  const app = createTestApplication();
  const [leased] = ["/srv/a", "/srv/a", "/srv/b"].map((cwd) => app.claude({ cwd }).turn());
  await sleep(FILE_TIME_RESOLUTION_MS + 50);
  const watcher = new TranscriptWatcher(app.application.tailer, app.application.finder, systemClock, silentLog);
  onTestFinished(() => watcher.stop());
  watcher.watchPaths([leased.path]);
  leased.turn();
  await waitUntil(() => app.rows("requests").length > 0);
  await sleep(300);
  expect(app.rows("requests")).toHaveLength(2);
});
