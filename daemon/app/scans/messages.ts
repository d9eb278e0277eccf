import type { ErrorCode } from "../../../proto/error.ts";
import type { ContextSnapshot } from "../read-context.ts";

export interface ScanJob {
  /** Its key in SCANS. */
  name: string;
  args: unknown[];
  snapshot: ContextSnapshot;
}

/** `code` is set for a ReckonError, whose class does not survive serialization. */
export type ScanOutcome = { result: unknown } | { error: unknown; code?: ErrorCode };
