import type { TaskRecord, TaskSpec } from "../model/task-record.ts";
import { isMeter, listTaskSessions } from "../model/task-record.ts";
import type { Thread } from "../model/thread.ts";
import { matchesModel } from "../pricing/model-id.ts";
import type { ReadContext } from "../store/context.ts";
/** What decides whether a session suits a task, beyond its `TaskSpec`. */
export interface SessionConstraints {
  /** The caller chose the candidates, and so vouches for their labels and directories. */
  areNamed: boolean;
  /** The session that holds the latest work of the task's label. */
  labelSessionId: string | null;
  isFresh: boolean;
}

/** The latest tasks of a label that are searched for its session. */
const MAX_LABEL_TASKS = 32;

/** The label's sessions in this project or another worktree of its repository, newest first. */
export function listLabelSessions(
  { store }: ReadContext,
  { agent, cwd, label }: TaskSpec,
  repository: string | undefined,
): string[] {
  if (label === null) return [];
  const tasks = store.tasks
    .listByLabel(label)
    .take(MAX_LABEL_TASKS)
    .filter(
      (task) =>
        task.agent === agent &&
        !isMeter(task) &&
        (task.cwd === cwd || (repository !== undefined && task.repository === repository)),
    );
  const sessionIds = new Set(tasks.flatMap((task) => task.enteredSessions.toReversed()));
  const sessions = [...sessionIds].map((id) => ({ id, ...store.tasks.getSessionAttributes(id) }));
  // If its latest session was handed off, that was to another label's task, and it can still write a note.
  return sessions
    .filter(({ handedOff, isolated }, index) => !isolated && (!handedOff || index === 0))
    .map(({ id }) => id);
}

/** Why the task must not be appended to the session, which may still write a note for it; null if it may be. */
export function findAppendRejectionReason(
  context: ReadContext,
  taskSpec: TaskSpec,
  thread: Thread,
  constraints: SessionConstraints,
): string | null {
  const { label, model, profile, relation } = taskSpec;
  if (constraints.isFresh) return "the task asks for a fresh session";
  const creator = findCreatingTask(context, thread.id);
  if (!constraints.areNamed) {
    const { label: sessionLabel, handedOff } = context.store.tasks.getSessionAttributes(thread.id);
    if (handedOff) return "it has been handed off";
    if (label !== null && sessionLabel !== null && sessionLabel !== label && relation !== "related")
      return `another label: it is ${sessionLabel}'s`;
    if (thread.id === constraints.labelSessionId && (creator?.cwd ?? thread.cwd) !== taskSpec.cwd)
      return "another directory: it is in another worktree";
  }
  // What a session that no route created was started with is unknown, so only the model that it now runs is compared.
  const runsModel = model !== null && matchesModel(model, thread.contextState?.model ?? "");
  const hasSameModel = creator
    ? creator.model === model || (creator.model !== null && runsModel)
    : model === null || runsModel;
  if (!hasSameModel)
    return `another model: it was started with ${creator ? (creator.model ?? "none named") : thread.contextState?.model}`;
  const hasSameProfile = creator ? creator.profile === profile : profile === undefined || constraints.areNamed;
  return hasSameProfile ? null : `another profile: it was started with ${creator?.profile ?? "none named"}`;
}

/** The routed task whose launch started the session. */
function findCreatingTask({ store }: ReadContext, sessionId: string): TaskRecord | undefined {
  const span = store.tasks.findFirstSpan(sessionId);
  const task = span && store.tasks.get(span.task);
  if (!task || isMeter(task)) return undefined;
  const workIndex = listTaskSessions(task, "work").indexOf(sessionId);
  const isOwnSession =
    task.route === "handoff" ? workIndex >= 0 : task.handoffCount > 0 && task.enteredSessions.indexOf(sessionId) > 0;
  return isOwnSession ? task : undefined;
}
