import type { ReadonlyStore } from "../store/store.ts";

/** Tuning's changes and the agents' share one sequence, so that `reckon rollback` takes either. */
export const getNextChangeNumber = ({ tuning, agentChanges }: ReadonlyStore): number =>
  Math.max(tuning.listChanges(1)[0]?.number ?? 0, agentChanges.list()[0]?.number ?? 0) + 1;
