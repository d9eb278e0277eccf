import type { Writable } from "node:stream";
import type { Launch, RouteRequest } from "../../proto/route.ts";
import type { FinishRequest, Outcome, Task } from "../../proto/task.ts";

export interface RunTaskOptions extends Omit<RouteRequest, "cwd" | "dryRun" | "at"> {
  prompt: string;
  /** By default, the process's own. */
  cwd?: string;
  /** The agent's own flags, such as `["--permission-mode", "acceptEdits"]`. */
  flags?: string[];
  /** Stops the agent. */
  signal?: AbortSignal;
  /** Runs one turn in place of the agent's CLI. */
  runAgent?: RunAgent;
  /** Receive the agent's standard output and standard error as it runs. */
  stdout?: Writable;
  stderr?: Writable;
  onProgress?(message: string): void;
}

export interface AgentRun {
  purpose: "work" | "note";
  prompt: string;
  /** The command line, with the caller's flags. */
  launch: Launch;
  /** null for a new session whose id the agent assigns. */
  sessionId: string | null;
  resume: boolean;
  /** Aborts when the agent must stop. */
  signal: AbortSignal;
  /** Call it as soon as the agent names its session, so that the budget can be checked. */
  onSession(sessionId: string): void;
}

export interface AgentResult {
  text: string;
  /** Set if the turn failed. It is stored, so keep the agent's output out of it. */
  failureReason?: string;
  /** For a run that leaves no transcript. */
  usage?: FinishRequest["usage"];
}

export type RunAgent = (run: AgentRun) => Promise<AgentResult>;

/** `cancel`: another caller finished or cancelled the task. */
export type StopCause = "budget" | "signal" | "cancel";

export interface RunTaskResult {
  /** The agent's answer. */
  text: string;
  outcome: Outcome;
  /** At list price; null if it is unmeasured or unpriced. */
  usd: number | null;
  stoppedBy: StopCause | null;
  /** null if neither the daemon nor the store could be reached. */
  task: Task | null;
}
