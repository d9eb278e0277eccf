import { constants, getPriority, setPriority } from "node:os";
import { ReckonError } from "../../../proto/error.ts";
import { getHomePaths } from "../../../proto/home.ts";
import { getTranscriptRoots, TranscriptFinder } from "../../agents/transcript-finder.ts";
import type { EstimationContext } from "../../estimation/context.ts";
import { WorkloadModelCache } from "../../estimation/workload-model-cache.ts";
import { PriceBook } from "../../pricing/price-book.ts";
import { toStorageError } from "../../store/integrity.ts";
import type { Store } from "../../store/store.ts";
import { openStore } from "../../store/store.ts";
import { createReadContext } from "../read-context.ts";
import type { ScanJob, ScanOutcome } from "./messages.ts";
import { SCANS } from "./registry.ts";

// A child process that runs the daemon's history scans, one at a time. It exits when its parent disconnects.

const home = getHomePaths(process.env);
const sources = new TranscriptFinder(getTranscriptRoots(process.env));
let store: Store | undefined;

function runScanJob({ name, args, snapshot }: ScanJob): unknown {
  const scan = SCANS[name];
  if (!scan) throw new ReckonError("conflict", "reckon was upgraded while its daemon ran; restart the daemon");
  if (!store) {
    store = openStore(home.store);
    // Opening takes the store's write lock, so the priority is lowered only afterwards.
    setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
  }
  store.environment.refreshSnapshot();
  const prices = new PriceBook();
  prices.load(home.prices);
  prices.setOverrides(snapshot.settings.prices);
  const context: EstimationContext = {
    ...createReadContext(snapshot, store, prices, sources),
    workloadModels: new WorkloadModelCache(() => false),
    runScan: async (nestedScan, ...nestedArgs) => nestedScan(context, ...nestedArgs),
  };
  // `runScan` checked these arguments against this scan.
  return scan(context, ...(args as never[]));
}

const sendOutcome = (outcome: ScanOutcome) => process.send?.(outcome, undefined, undefined, () => {});

process.on("message", (job: ScanJob) => {
  try {
    sendOutcome({ result: runScanJob(job) });
  } catch (cause) {
    const error = toStorageError(cause, home.store);
    sendOutcome({ error, code: error instanceof ReckonError ? error.code : undefined });
  }
});
process.on("disconnect", () => process.exit());
// Ctrl-C reaches the whole process group, and the daemon stops its workers itself.
process.on("SIGINT", () => {});
