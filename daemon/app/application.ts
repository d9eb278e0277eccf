import { EventEmitter } from "node:events";
import { chmodSync, mkdirSync, readdirSync } from "node:fs";
import type { Env, HomePaths } from "../../proto/home.ts";
import { getHomePaths } from "../../proto/home.ts";
import { getTranscriptRoots, TranscriptFinder } from "../agents/transcript-finder.ts";
import type { Clock } from "../base/clock.ts";
import { systemClock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import { silentLog } from "../base/log.ts";
import { createSecretMatcher } from "../base/secrets.ts";
import { SLEEP_CHECK_INTERVAL_MS, SleepTracker } from "../base/sleep-tracker.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { WorkloadModelCache } from "../estimation/workload-model-cache.ts";
import { CompactionGate } from "../hooks/compaction-gate.ts";
import { HookService } from "../hooks/hook-service.ts";
import { RereadGuard } from "../hooks/reread-guard.ts";
import { Tailer } from "../ingest/tailer.ts";
import type { ApplicationEvents } from "../model/application-events.ts";
import { HintService } from "../notes/hint-service.ts";
import { NoteService } from "../notes/note-service.ts";
import { PriceBook } from "../pricing/price-book.ts";
import { ConfigurationMonitor } from "../regimes/configuration-monitor.ts";
import { SavingsService } from "../savings/savings-service.ts";
import { SettingsService } from "../settings/settings-service.ts";
import { redactIfPatternsChanged } from "../store/redact.ts";
import { openStore } from "../store/store.ts";
import type { TaskContext } from "../tasks/context.ts";
import { repriceTasks } from "../tasks/measurement/reprice.ts";
import { TaskMonitor } from "../tasks/task-monitor.ts";
import { TaskService } from "../tasks/task-service.ts";
import { TaskTranscriptReader } from "../tasks/task-transcript-reader.ts";
import { remeasureTasksIfStale } from "../tasks/transaction.ts";
import { TeamService } from "../team/team-service.ts";
import { ChangeJournal } from "../trials/journal.ts";
import { Tuner } from "../tuning/tuner.ts";
import { createReadContext } from "./read-context.ts";
import { getScanName } from "./scans/registry.ts";
import type { ScanPool } from "./scans/scan-pool.ts";

export interface ApplicationOptions {
  env: Env;
  /** False for a one-shot command. */
  isDaemon: boolean;
  /** Without one, history scans run in this process. */
  scanPool?: ScanPool;
  clock?: Clock;
  log?: Log;
}

export type Application = ReturnType<typeof createApplication>;

/** Constructs and connects every service: all that the daemon and a one-shot command share. */
export function createApplication({
  env,
  isDaemon,
  scanPool,
  clock = systemClock,
  log = silentLog,
}: ApplicationOptions) {
  const home = getHomePaths(env);
  createHomeDirectory(home);
  const resources = new AsyncDisposableStack();
  const store = resources.use(openStore(home.store));
  const events: ApplicationEvents = new EventEmitter();
  const settings = new SettingsService(home.settings, store, clock, log, events);
  const prices = new PriceBook();
  prices.load(home.prices);
  let secrets = createSecretMatcher([]);
  const isSecret = (path: string) => secrets.isSecret(path);

  const finder = new TranscriptFinder(getTranscriptRoots(env));
  const tailer = new Tailer({
    store,
    finder,
    clock,
    log,
    events,
    secrets: () => secrets,
    isDaemon,
  });
  const workloadModels = new WorkloadModelCache(() => tailer.hasBacklog);

  const sleepTracker = new SleepTracker();
  if (isDaemon) resources.use(setInterval(() => sleepTracker.observe(clock.now()), SLEEP_CHECK_INTERVAL_MS).unref());
  function getContext(): EstimationContext {
    const now = clock.now();
    if (isDaemon) sleepTracker.observe(now);
    const snapshot = { settings: settings.current, now, sleeps: sleepTracker.sleeps };
    const context: EstimationContext = {
      ...createReadContext(snapshot, store, prices, finder),
      workloadModels,
      async runScan(scan, ...args) {
        const name = getScanName(scan);
        if (!scanPool) return scan(context, ...args);
        const result = await scanPool.runJob({ name, args, snapshot });
        // The worker ran the same function.
        return result as ReturnType<typeof scan>;
      },
    };
    return context;
  }
  const getTaskContext = (): TaskContext => ({ ...getContext(), env, isSecret, tracksDowntime: isDaemon });

  const reader = new TaskTranscriptReader(getTaskContext, tailer, events);
  const taskMonitor = resources.use(new TaskMonitor(getTaskContext, reader, () => tailer.importing));
  const tasks = resources.use(new TaskService(getTaskContext, reader, events));
  resources.defer(() => tailer.stop());
  const tuner = new Tuner(getContext, settings, new ChangeJournal(getContext, settings, home));
  const configurationMonitor = new ConfigurationMonitor(getContext, isSecret, env);
  const notes = new NoteService(getContext, { env, isSecret, cachesIndexes: isDaemon });
  const hooks = new HookService({
    getContext,
    clock,
    tasks,
    reader,
    guard: new RereadGuard(getContext),
    compactionGate: new CompactionGate(getContext, env),
    hints: new HintService(getContext, notes),
  });

  const savings = new SavingsService(getContext, env, () => tailer.isBehind);
  const team = resources.use(new TeamService(getContext, env, () => savings.collectTrialSamples()));

  const repriceTasksIfNeeded = () => repriceTasks(getTaskContext(), prices.version);
  events.on("batchCommitted", () => {
    workloadModels.invalidate("lines");
    remeasureTasksIfStale(getTaskContext());
    store.events.countAndSignalLineCommit();
  });
  events.on("taskEnded", () => tuner.keepOrRollBackTrial());
  events.on("settingsChanged", (current) => {
    prices.setOverrides(current.prices);
    secrets = createSecretMatcher(current.secretPatterns);
    redactIfPatternsChanged(store, secrets);
    tuner.applyPendingAndRecordUserEdits();
    repriceTasksIfNeeded();
  });
  settings.reload();
  // While the file is invalid, the stored settings are in force.
  if (settings.errors.length > 0) events.emit("settingsChanged", settings.current);

  return {
    home,
    store,
    events,
    getContext,
    settings,
    prices,
    repriceTasksIfNeeded,
    finder,
    tailer,
    tasks,
    taskMonitor,
    tuner,
    savings,
    team,
    env,
    configurationMonitor,
    notes,
    hooks,
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

/** Makes the directory private, unless it also holds files that are not reckon's. */
function createHomeDirectory({ directory, store }: HomePaths): void {
  if (!mkdirSync(store, { recursive: true, mode: 0o700 })) return;
  if (readdirSync(directory).every((name) => name === "store" || name === "settings.json")) chmodSync(directory, 0o700);
}
