import { getAgentAdapter } from "../../agents/registry.ts";
import type { TaskRecord } from "../../model/task-record.ts";
import { findOpenThresholdTrial, findSessionTrialArm, getOrAssignTrialArm } from "../../sessions/arms.ts";
import type { ArmHolder } from "../../store/tables/agent-changes.ts";
import type { LifecycleContext, TaskContext } from "../context.ts";

type LaunchScope = Pick<TaskRecord, "agent" | "cwd" | "model">;

const readCompactionSetting = ({ env }: TaskContext, { agent, cwd, model }: LaunchScope) =>
  getAgentAdapter(agent).costControls?.readSettings(env, cwd, model).compactAt;

/** `handoffLimit`, or the user's own threshold if that is lower. A trial's control session keeps the old one. */
export function getLaunchCompactionThreshold(
  context: TaskContext,
  scope: LaunchScope,
  holder: ArmHolder | undefined,
): number {
  const change = findOpenThresholdTrial(context, scope.agent)?.change;
  const assignment =
    !change || holder === undefined
      ? undefined
      : typeof holder === "string"
        ? findSessionTrialArm(context, change, holder)
        : context.store.agentChanges.findArm(change.number, holder);
  if (assignment?.arm === "control") return assignment.controlAt;
  return Math.min(context.settings.handoffLimit, readCompactionSetting(context, scope)?.value ?? Infinity);
}

/** Gives a task's fresh session an arm, unless both arms would compact alike. */
export function assignTaskTrialArm(context: LifecycleContext, task: TaskRecord): void {
  const trial = task.route === "handoff" ? findOpenThresholdTrial(context, task.agent) : undefined;
  if (
    !trial ||
    !getAgentAdapter(task.agent).launcher.setsThreshold ||
    readCompactionSetting(context, task)?.overriddenBy
  )
    return;
  const controlAt = Math.min(context.settings.handoffLimit, trial.part.before);
  if (controlAt > trial.part.after) getOrAssignTrialArm(context, trial.change, task.session ?? task.number, controlAt);
}
