import { existsSync } from "node:fs";
import type { RouteAnswer } from "../../../proto/route.ts";
import { getAgentAdapter } from "../../agents/registry.ts";
import type { RouteDecision, TaskRecord } from "../../model/task-record.ts";
import { listSubscriptionLimits } from "../../sessions/limits.ts";
import type { TaskContext } from "../context.ts";
import { getRemainingBudgetUsd } from "../measurement/budget.ts";
import { getLaunchCompactionThreshold } from "./launch-threshold.ts";

const NOTE_PROMPT =
  "A fresh session will take over from you, and will know only what you write now. Reply with a handoff note and " +
  "nothing else: the state of the work, decisions and their reasons, the files that matter, and what is left. " +
  "Use no tools, and do not begin its task.";

type LaunchSpec = Pick<TaskRecord, "agent" | "cwd" | "model"> & { budgetUsd: number | null; number?: number };

/** Adds the commands that carry out a decision. */
export function addLaunchCommands(
  context: TaskContext,
  { agent, cwd, model, budgetUsd, number: taskNumber }: LaunchSpec,
  decision: RouteDecision,
  repeated: boolean,
): RouteAnswer {
  const { store } = context;
  const { launcher } = getAgentAdapter(agent);
  const { sessionId, fromSessionId } = decision;
  const hasBegun = repeated && sessionId !== null && store.threads.find(sessionId) !== undefined;
  const compactAt = getLaunchCompactionThreshold(context, { agent, cwd, model }, sessionId ?? taskNumber);
  const args = launcher.buildArguments({
    sessionId,
    resume: decision.route === "append" || hasBegun,
    model,
    compactAt,
    budgetUsd,
  });
  const limits = listSubscriptionLimits(context).filter(({ expired }) => !expired);
  const launch = { command: launcher.executable, args, cwd };
  if (fromSessionId === null) return { ...decision, repeated, limits, launch, note: null };

  // The note's author keeps its own model and threshold, so that it reads its cache and does not compact first.
  const noteArgs = launcher.buildArguments({
    sessionId: fromSessionId,
    resume: true,
    model: null,
    compactAt: null,
    budgetUsd: null,
  });
  const authorCwd = store.threads.find(fromSessionId)?.cwd;
  const note = {
    ...launch,
    args: noteArgs,
    cwd: authorCwd && existsSync(authorCwd) ? authorCwd : cwd,
    prompt: NOTE_PROMPT,
  };
  return { ...decision, repeated, limits, launch, note };
}

/** If the task's agent has already made a request, the answer resumes that session and asks for no note. */
export function buildRouteAnswerForTask(
  context: TaskContext,
  task: TaskRecord,
  decision: RouteDecision,
  repeated: boolean,
): RouteAnswer {
  const hasBegun = repeated && task.session !== null && task.enteredSessions.includes(task.session);
  const current = hasBegun ? { ...decision, sessionId: task.session, fromSessionId: null, needsNote: false } : decision;
  return addLaunchCommands(context, { ...task, budgetUsd: getRemainingBudgetUsd(context, task) }, current, repeated);
}
