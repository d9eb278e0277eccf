import type { Agent } from "../../proto/fields.ts";
import type { Trial } from "../../proto/savings.ts";
import type { AgentSetting, Change } from "../../proto/tuning.ts";

export type Arm = "control" | "treated";

/** An edit of one agent's settings file. It shares its numbering with tuning's changes. */
export interface AgentChange {
  number: number;
  agent: Agent;
  at: number;
  file: string;
  /** Its compaction threshold is the first, if it has one. */
  parts: AgentChangePart[];
  /** Whether its sessions are likely to be given arms, by the plugin or by routes. */
  expectsArms: boolean;
  /** Seeds the order of arms in each block. */
  seed: number;
  /** The file is never copied, since it may hold keys. A null `hashBefore` means that it did not exist. */
  edit: {
    hashBefore: string | null;
    hashAfter: string;
    splices: { offset: number; removed: string; inserted: string }[];
  };
  /** It is on record, but the file may not have been written yet. */
  isPending: boolean;
  log: string[];
}

export interface AgentChangePart {
  setting: AgentSetting;
  /** A threshold in tokens, or a lifetime in minutes. */
  before: number;
  after: number;
  /** The `modelReference` of the sessions that it applies to, if not to all. */
  model?: string;
  /** The entry in the file. `valueBefore` is absent if the key was. */
  key: string;
  valueBefore?: string | number;
  valueAfter: string | number;
  /** The number of objects enclosing `key` that the edit added. A rollback removes no others. */
  addedParentCount?: number;
  modelledShare: number;
  state: Change["state"];
  stateAt: number;
  /** Its rollback is on record, but the file may not have been written yet. */
  isRollbackPending: boolean;
  /** Fixed once the trial is decided. */
  result: TrialResult | null;
}

export type TrialResult = Pick<
  Trial,
  "randomised" | "sessions" | "needed" | "arms" | "difference" | "saving" | "reason"
>;

export interface ArmAssignment {
  /** The order of assignment. */
  index: number;
  arm: Arm;
  /** Where the session would have compacted without the change. */
  controlAt: number;
}

/** A prompt that the plugin held, because its session was large and cold. */
export interface HeldPrompt {
  at: number;
  sessionId: string;
  estimatedUsd: number;
}

/** The measured part of one session. */
export interface SessionSample {
  /** When the session began. */
  at?: number;
  cost: number;
  usd: number;
  /** Without compactions, and without the requests that only read again what a compaction dropped. */
  requests: number;
  prompts: number;
  failedTasks: number;
}

export interface TrialSamples {
  change: AgentChange;
  part: AgentChangePart;
  randomised: boolean;
  control: SessionSample[];
  treated: SessionSample[];
}

/** One machine's trial, as a team's database holds it. */
export interface PooledTrialRow extends Pick<TrialSamples, "randomised" | "control" | "treated"> {
  machineId: string;
  agent: Agent;
  setting: AgentSetting;
  after: number;
}
