import { addAbortListener } from "node:events";
import { getAgentAdapter } from "../../daemon/index.ts";
import { DEFAULT_AGENT } from "../../proto/constants.ts";
import { formatSetPriceHint } from "../../proto/format.ts";
import type { RouteAnswer } from "../../proto/route.ts";
import type { Outcome, Task } from "../../proto/task.ts";
import type { Api } from "./api.ts";
import type { AgentResult, AgentRun, RunTaskOptions, RunTaskResult, StopCause } from "./run-task-types.ts";
import { runAgentProcess } from "./spawn-agent.ts";
import { findStopCause, pollTaskAndRenewLease, waitForOtherRunner } from "./supervise-task.ts";
export type RunPlan = Pick<
  RouteAnswer,
  "taskId" | "route" | "repeated" | "sessionId" | "fromSessionId" | "launch" | "note" | "briefTemplate"
>;

const STOP_REASONS: Record<StopCause, string> = {
  budget: "it exceeded its budget",
  signal: "it was interrupted",
  cancel: "it was cancelled",
};

const UNPRICED_REASON = "its model has no price, so its dollar budget cannot be enforced";

/** Carries out one answer: the note, the work and the finish. */
export class TaskRun {
  readonly #api: Api;
  readonly #plan: RunPlan;
  readonly #options: RunTaskOptions;
  readonly #stopController = new AbortController();
  #stoppedBy: StopCause | null = null;
  /** The session that the agent said it ran in. */
  #actualSessionId: string | null = null;

  constructor(api: Api, plan: RunPlan, options: RunTaskOptions) {
    this.#api = api;
    this.#plan = plan;
    this.#options = options;
  }

  async execute(): Promise<RunTaskResult> {
    const { taskId, repeated } = this.#plan;
    const { signal, budget, labelBudget } = this.#options;
    const before = repeated && taskId ? await waitForOtherRunner(this.#api, taskId, signal) : await this.#fetchTask();
    // A repeated key whose task has ended must not run it again.
    if (repeated && before?.outcome) return this.#buildResult("", before.outcome, before);
    const initialCause = before && findStopCause(before);
    if (initialCause) this.#abortAgent(initialCause);

    using _listener = signal && addAbortListener(signal, () => this.#abortAgent("signal", signal.reason));
    const supervision = new AbortController();
    const supervised =
      taskId &&
      pollTaskAndRenewLease(this.#api, taskId, Boolean(budget ?? labelBudget), supervision.signal, (cause) =>
        this.#abortAgent(cause),
      );
    const result = await this.#runNoteAndWorkTurns().finally(() => {
      supervision.abort();
      return supervised;
    });
    return this.#finishTask(result);
  }

  async #runNoteAndWorkTurns(): Promise<AgentResult> {
    const { route, sessionId, fromSessionId, launch, note, briefTemplate } = this.#plan;
    const { prompt, onProgress } = this.#options;
    const parts = [prompt];
    if (briefTemplate.length > 0) parts.push(`Files that this kind of task needs: ${briefTemplate.join(", ")}`);
    if (note && !this.#stoppedBy) {
      onProgress?.(`asking session ${fromSessionId} for a note`);
      const { prompt: notePrompt, ...noteLaunch } = note;
      const { text, failureReason } = await this.#runAgentTurn({
        purpose: "note",
        prompt: `${notePrompt} That task is:\n\n${prompt}`,
        launch: noteLaunch,
        sessionId: fromSessionId,
        resume: true,
        onSession: () => {},
      });
      if (text && failureReason === undefined)
        parts.unshift(`A note from the session before this one:\n\n${text}\n\nYour task:`);
      else if (!this.#stoppedBy) onProgress?.("no note was written, so the task starts without one");
    }
    if (this.#stoppedBy) return { text: "" };
    const resume = route === "append" || (await this.#hasSessionBegun());
    onProgress?.(resume ? `resuming session ${sessionId}` : "starting a fresh session");
    return this.#runAgentTurn({
      purpose: "work",
      prompt: parts.join("\n\n"),
      launch,
      sessionId,
      resume,
      onSession: (id) => this.#recordActualSession(id),
    });
  }

  async #runAgentTurn(turn: Omit<AgentRun, "signal">): Promise<AgentResult> {
    const { agent = DEFAULT_AGENT, flags = [], runAgent } = this.#options;
    const args = getAgentAdapter(agent).launcher.mergeCallerFlags(turn.launch.args, flags, turn.purpose);
    const run = { ...turn, launch: { ...turn.launch, args }, signal: this.#stopController.signal };
    try {
      return await (runAgent ? runAgent(run) : runAgentProcess(agent, run, this.#options));
    } catch (error) {
      // SDKs throw when they are aborted. A note is optional, so its failure is not the task's.
      if (this.#stoppedBy || turn.purpose === "note") return { text: "" };
      throw error;
    }
  }

  #recordActualSession(sessionId: string): void {
    const { taskId } = this.#plan;
    this.#actualSessionId = sessionId;
    if (taskId && sessionId !== this.#plan.sessionId) this.#api.start(taskId, { sessionId }).catch(() => {});
  }

  #abortAgent(cause: StopCause, reason: unknown = cause): void {
    this.#stoppedBy ??= cause;
    this.#stopController.abort(reason);
  }

  async #finishTask({ text, failureReason, usage }: AgentResult): Promise<RunTaskResult> {
    const { taskId, sessionId } = this.#plan;
    const actualId = this.#actualSessionId;
    if (taskId && actualId && actualId !== sessionId)
      await this.#api.start(taskId, { sessionId: actualId }).catch(() => {});
    // The agent may have stopped itself, on the budget in its launch.
    const task = failureReason === undefined ? null : await this.#fetchTask();
    this.#stoppedBy ??= task && findStopCause(task);

    const hasRunElsewhere = sessionId !== null && actualId !== null && actualId !== sessionId;
    const overBudgetTask = this.#stoppedBy === "budget" ? await this.#fetchTask() : null;
    const unpricedModels = overBudgetTask?.measured?.unpriced?.models;
    const isUnpriced = unpricedModels && !overBudgetTask.advice.some(({ kind }) => kind === "budget");
    if (isUnpriced) this.#options.onProgress?.(formatSetPriceHint(unpricedModels));
    const reason = this.#stoppedBy
      ? isUnpriced
        ? UNPRICED_REASON
        : STOP_REASONS[this.#stoppedBy]
      : hasRunElsewhere
        ? `the agent ran in session ${actualId}, not the routed one`
        : failureReason === ""
          ? "the agent failed"
          : failureReason?.slice(0, 200);
    const outcome = this.#stoppedBy ? "abandoned" : reason === undefined ? "done" : "failed";
    const finished =
      taskId === null
        ? null
        : await this.#api.finish(taskId, { outcome, reason, usage }).catch((error) => {
            // The agent's answer has been paid for, so it is returned even so.
            this.#options.onProgress?.(`task ${taskId} could not be finished, because ${error.message}`);
            return null;
          });
    return this.#buildResult(text, outcome, finished);
  }

  async #hasSessionBegun(): Promise<boolean> {
    const { repeated, sessionId } = this.#plan;
    return (
      repeated &&
      sessionId !== null &&
      this.#api.session(sessionId).then(
        () => true,
        () => false,
      )
    );
  }

  async #fetchTask(): Promise<Task | null> {
    return this.#plan.taskId === null ? null : this.#api.task(this.#plan.taskId).catch(() => null);
  }

  #buildResult(text: string, outcome: Outcome, task: Task | null): RunTaskResult {
    return { text, outcome, usd: task?.measured?.usd ?? null, stoppedBy: this.#stoppedBy, task };
  }
}
