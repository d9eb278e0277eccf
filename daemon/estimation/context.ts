import type { ReadContext } from "../store/context.ts";
import type { WorkloadModelCache } from "./workload-model-cache.ts";

export interface EstimationContext extends ReadContext {
  workloadModels: WorkloadModelCache;
  /**
   * Runs a read-only pass over history. The daemon runs it in another process, so `scan` must be listed in
   * `app/scans/registry.ts`, and its arguments and result must be plain data.
   */
  runScan<Args extends unknown[], Result>(
    scan: (context: EstimationContext, ...args: Args) => Result,
    ...args: Args
  ): Promise<Result>;
}
