import type { Env } from "../../proto/home.ts";
import type { SecretPredicate } from "../base/secrets.ts";
import type { EstimationContext } from "../estimation/context.ts";
import type { WriteContext } from "../store/context.ts";
/** Measuring a finished task adds a sample, which invalidates the workload models. */
export type MeasurementContext = EstimationContext & WriteContext;

export interface TaskContext extends EstimationContext {
  env: Env;
  isSecret: SecretPredicate;
  /** This process is the daemon, so the time when it is not running is downtime and does not count against a lease. */
  tracksDowntime: boolean;
}

export type LifecycleContext = TaskContext & WriteContext;
