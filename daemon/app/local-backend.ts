import type { Transport } from "../../proto/endpoints.ts";
import type { ImportProgress } from "../../proto/health.ts";
import type { Env } from "../../proto/home.ts";
import type { Clock } from "../base/clock.ts";
import { systemClock } from "../base/clock.ts";
import { resolveUnscopedTimeWindow } from "../regimes/window.ts";
import { iterateRequestRows, iterateTaskRows, REQUEST_COLUMNS, TASK_COLUMNS } from "../reports/export.ts";
import { Selection } from "../reports/fold/selection.ts";
import { toStorageError } from "../store/integrity.ts";
import { createApplication } from "./application.ts";
import { createDispatcher } from "./dispatcher.ts";
export interface LocalBackendOptions {
  env: Env;
  /** The current time, if it is simulated. */
  now?: Clock["now"];
  /** Marks the store as the demo's. */
  synthetic?: boolean;
}

export interface ExportQuery {
  since?: string;
  until?: string;
  source?: string;
  /** The value of the `host` column. */
  host: string;
}

/** The API in the caller's own process. It may be open beside a daemon. */
export interface LocalBackend extends AsyncDisposable {
  call: Transport;
  /** Reads every transcript to its end. With `since`, only what totals from then on need. */
  importTranscripts(onProgress: (progress: ImportProgress | null) => void, since?: number): Promise<void>;
  exportRows(
    kind: "tasks" | "requests",
    query: ExportQuery,
  ): { columns: readonly string[]; batches: Iterable<object[]> };
}

const PROGRESS_INTERVAL_MS = 100;
const EXPORT_BATCH_ROWS = 250;

export function openLocalBackend({ env, now = systemClock.now, synthetic }: LocalBackendOptions): LocalBackend {
  const application = createApplication({ env, isDaemon: false, clock: { ...systemClock, now } });
  const { store, tailer, taskMonitor, tuner } = application;
  if (synthetic) store.transaction(({ metadata }) => metadata.put("synthetic", true));
  const dispatch = createDispatcher(application);

  let maintenance: Promise<void> | undefined;
  /** What a daemon's scheduler would have done by now. An export beside a running daemon leaves it to that daemon. */
  function runOverdueMaintenanceOnce(): Promise<void> {
    maintenance ??= taskMonitor.runPeriodicTaskWork().then(() => tuner.keepOrRollBackTrial());
    return maintenance;
  }

  function* groupRowsIntoBatches(rows: Iterable<object>): Generator<object[]> {
    try {
      const batch: object[] = [];
      for (const row of rows) {
        if (batch.push(row) < EXPORT_BATCH_ROWS) continue;
        // A consumer such as a pager may stall for hours, and a snapshot held that long would make the store grow.
        store.environment.refreshSnapshot();
        yield batch.splice(0);
      }
      store.environment.refreshSnapshot();
      yield batch;
    } catch (error) {
      throw toStorageError(error, store.environment.path);
    }
  }

  return {
    call: (endpoint, input, id) => runOverdueMaintenanceOnce().then(() => dispatch(endpoint, input, id)),
    async importTranscripts(onProgress, since) {
      // The demo's store must not take in real transcripts.
      if (!synthetic && store.metadata.get("synthetic")) return;
      await runOverdueMaintenanceOnce();
      using _timer = setInterval(() => onProgress(tailer.progress), PROGRESS_INTERVAL_MS);
      await (since === undefined ? tailer.importAll() : tailer.importRequests({ since }));
    },
    exportRows(kind, query) {
      const context = application.getContext();
      const window = resolveUnscopedTimeWindow(context, query);
      return kind === "tasks"
        ? { columns: TASK_COLUMNS, batches: groupRowsIntoBatches(iterateTaskRows(context, window, query.host)) }
        : {
            columns: REQUEST_COLUMNS,
            batches: groupRowsIntoBatches(iterateRequestRows(context, new Selection(context, query), query.host)),
          };
    },
    [Symbol.asyncDispose]: application[Symbol.asyncDispose],
  };
}
