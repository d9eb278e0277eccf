import { setTimeout as sleep } from "node:timers/promises";
import type { Task } from "../../proto/task.ts";
import type { Api } from "./api.ts";
import type { StopCause } from "./run-task-types.ts";

/** A budget is checked between an agent's requests, so that it overshoots by as few as possible. */
const POLL_INTERVAL_MS = { withBudget: 100, withoutBudget: 1000 };
const RENEWAL_INTERVAL_MS = 2000;

export function findStopCause(task: Task): StopCause | null {
  if (task.finishedAt !== null) return "cancel";
  const isUnpriced = task.measured?.unpriced?.models.includes(task.measured.model);
  return task.advice.some(({ kind }) => kind === "budget" || (kind === "unpriced" && isUnpriced)) ? "budget" : null;
}

/** Keeps a task's lease, and calls `onStop` if its agent must stop. Returns once `signal` aborts. */
export async function pollTaskAndRenewLease(
  api: Api,
  taskId: string,
  hasBudget: boolean,
  signal: AbortSignal,
  onStop: (cause: StopCause) => void,
): Promise<void> {
  let renewedAt = performance.now();
  const intervalMs = POLL_INTERVAL_MS[hasBudget ? "withBudget" : "withoutBudget"];
  while (await sleep(intervalMs, true, { signal }).catch(() => false)) {
    try {
      const task = await api.task(taskId);
      const cause = findStopCause(task);
      if (cause) onStop(cause);
      if (task.finishedAt !== null || performance.now() - renewedAt < RENEWAL_INTERVAL_MS) continue;
      // A long tool call, such as a build, writes no transcript line that would renew the lease.
      await (task.state === "expired" ? api.start(taskId) : api.renew(taskId));
      renewedAt = performance.now();
    } catch {
      // A daemon that is restarting must not stop the agent.
    }
  }
}

/** Returns the task once it has ended, or once nobody renews its lease. Two agents must never share its session. */
export async function waitForOtherRunner(api: Api, taskId: string, signal: AbortSignal | undefined): Promise<Task> {
  let task = await api.task(taskId);
  for (let renewedAt = performance.now(); !task.outcome && performance.now() - renewedAt < 2 * RENEWAL_INTERVAL_MS;) {
    await sleep(POLL_INTERVAL_MS.withBudget, null, { signal });
    const { expiresAt } = task;
    task = await api.task(taskId);
    if (task.expiresAt !== expiresAt) renewedAt = performance.now();
  }
  return task;
}
