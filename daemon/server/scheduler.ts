import { MINUTE } from "../../proto/duration.ts";
import type { Settings } from "../../proto/settings.ts";
import type { Application } from "../app/application.ts";
import type { Log } from "../base/log.ts";
import { isMeter } from "../model/task-record.ts";
import { appendDueBudgetEvents } from "../reports/budgets.ts";
import { recordDataFileSize } from "../store/integrity.ts";
import { runDueReviewAndReschedule } from "../tuning/schedule.ts";

const TICK_MS = 1000;
/** The interval while there is no caller, lease, wait or import. */
const IDLE_INTERVAL_MS = 10_000;
const CONFIGURATION_CHECK_MS = 30_000;
/** Longer than a scan worker's idle timeout, so that a trial keeps none running. */
const TRIAL_CHECK_MS = 15 * MINUTE;
/** A daemon that is never idle still reads tool calls after this long. */
const MAX_DETAIL_DELAY_MS = MINUTE;

/**
 * Runs the periodic work: leases, pings, regimes, trials, the review, the price list and the import's second stage. Call
 * `recordHttpRequest` on each request.
 */
export function startScheduler(application: Application, refreshPrices: () => unknown, log: Log) {
  const { home, store, getContext, settings, tailer, taskMonitor, tuner, configurationMonitor } = application;
  let busyAt = performance.now();
  let ranAt = -Infinity;
  let loggedAt = -Infinity;
  /** What the budgets were last checked against. */
  let budgetInputs: { revision: number; settings: Settings } | undefined;
  let trialsCheckedAt = -Infinity;
  let requestedAt = -Infinity;
  let detailDueAt = Infinity;
  let isReadingDetail = false;
  const recordHttpRequest = () => {
    requestedAt = performance.now();
    busyAt = requestedAt;
  };

  /** The import's second stage. */
  async function importDetailIfIdle(): Promise<void> {
    if (tailer.importing || isReadingDetail) return;
    const now = performance.now();
    detailDueAt = Math.min(detailDueAt, now + MAX_DETAIL_DELAY_MS);
    if (now - requestedAt < TICK_MS && now < detailDueAt) return;
    isReadingDetail = true;
    await tailer.importAll().finally(() => {
      isReadingDetail = false;
      detailDueAt = Infinity;
    });
  }

  async function checkBudgetsIfInputsChanged(): Promise<void> {
    const revision = store.history.revision.get();
    if (budgetInputs?.revision === revision && budgetInputs.settings === settings.current) return;
    budgetInputs = { revision, settings: settings.current };
    await appendDueBudgetEvents(getContext()).catch((error) => {
      budgetInputs = undefined;
      throw error;
    });
  }

  async function runPeriodicWork(): Promise<void> {
    settings.reload();
    if (tailer.progress) log.info(tailer.progress, "importing");
    else recordDataFileSize(home.store);
    await taskMonitor.runPeriodicTaskWork();
    if (!tailer.importing) configurationMonitor.recordConfigurationChanges(CONFIGURATION_CHECK_MS);
    tuner.keepOrRollBackTrial();
    if (!tailer.importing) await checkBudgetsIfInputsChanged();
    if (
      tailer.isBehind ||
      store.tasks.listOpen().some((task) => !isMeter(task)) ||
      store.waits.listWatched().length > 0
    )
      busyAt = performance.now();
    if (!tailer.isBehind && performance.now() - trialsCheckedAt >= TRIAL_CHECK_MS) {
      trialsCheckedAt = performance.now();
      await application.savings.measureAndDecideTrials();
    }
    // A review waits for the import, which may hold the tasks that it is about.
    await Promise.all([
      refreshPrices(),
      tailer.isBehind ? importDetailIfIdle() : runDueReviewAndReschedule(getContext, tuner),
    ]);
  }

  function runPeriodicWorkIfDue(): void {
    const now = performance.now();
    if (now - busyAt > IDLE_INTERVAL_MS && now - ranAt < IDLE_INTERVAL_MS) return;
    ranAt = now;
    runPeriodicWork().catch((err) => {
      // The cause, such as a full disk, tends to persist, so log it once a minute.
      if (now - loggedAt < MINUTE) return;
      loggedAt = now;
      log.error({ err }, "upkeep failed");
    });
  }

  const timer = setInterval(runPeriodicWorkIfDue, TICK_MS);
  runPeriodicWorkIfDue();
  return { recordHttpRequest, stop: () => clearInterval(timer) };
}
