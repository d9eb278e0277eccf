import type { Agent } from "../../proto/fields.ts";
import type { Observation } from "../model/shape.ts";
import type { CostParameters } from "../routing/cost-model.ts";

/** A recorded task to replay. Routers may use only its arrival, never its shape or cost parameters. */
export interface Episode {
  agent: Agent;
  project: string;
  lane: string | null;
  /** Tasks that could have run in one session, one after another. */
  chain: number;
  /** The context of the candidate session, if the chain begins with one. */
  initialContext: number | null;
  at: number;
  observation: Observation;
  warm: boolean;
  window: number | null;
  costParameters: CostParameters;
}
