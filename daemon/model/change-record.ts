import type { Agent } from "../../proto/fields.ts";
import type { Change, Finding, TunedSetting } from "../../proto/tuning.ts";

/** A task in a trial's baseline or sample. */
export interface TrialTask {
  cost: number;
  lane: string;
  model: string;
  agent: Agent;
  cwd: string;
  failed: boolean;
  flipped: boolean;
  routedAt: number;
  finishedAt: number;
}

export interface ChangeRecord {
  number: number;
  setting: TunedSetting;
  before: number;
  after: number;
  at: number;
  /** The last task that was routed before it. */
  afterTask: number;
  modelledGain: number;
  baseline: TrialTask[];
  /** null until the value has been written to the settings file. */
  state: Change["state"] | null;
  /** When it entered that state, and the last task routed by then. */
  stateAt: number;
  stateAfterTask: number;
  /** The settings file left this setting to its default. */
  wasUnset: boolean;
  /** A committed step that must be applied, even after a crash. */
  pending: { from: number; to: number; state: Change["state"]; line: string } | null;
  /** A person has since changed this setting. */
  overridden: boolean;
  finding: Finding | null;
  log: string[];
  /** How many of those lines are known to be in tune.log. */
  loggedLineCount: number;
}
