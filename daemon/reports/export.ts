import type { TimeWindow } from "../../proto/time.ts";
import type { ReadContext } from "../store/context.ts";
import { createRequestFlattener, flattenTask } from "./flat-rows.ts";
import type { Selection } from "./fold/selection.ts";

const TOKEN_COLUMNS = ["input", "cacheRead", "cacheWrite5m", "cacheWrite1h", "output"] as const;

export const REQUEST_COLUMNS = [
  ...(["host", "at", "agent", "session", "thread", "project", "branch", "model", "version"] as const),
  ...TOKEN_COLUMNS,
  ...(["webSearches", "cost", "usd", "lowerBound"] as const),
  ...(["id", "task", "label", "repository", "pr"] as const),
] as const;

export const TASK_COLUMNS = [
  ...(["host", "id", "agent", "project", "lane", "label", "state", "outcome", "route", "advisedRoute"] as const),
  ...(["routedAt", "finishedAt", "estimatedCost", "model", "requests"] as const),
  ...TOKEN_COLUMNS,
  ...(["cost", "usd", "lowerBound", "toolCalls", "minutes"] as const),
] as const;

type Row<Columns extends readonly string[]> = Record<Columns[number], string | number | boolean | null>;

const NO_TOKENS = { input: null, cacheRead: null, cacheWrite5m: null, cacheWrite1h: null, output: null };

/** Every selected request once, thread by thread. They add up to the usage of the same filter. */
export function* iterateRequestRows(
  context: ReadContext,
  selection: Selection,
  host: string,
): Generator<Row<typeof REQUEST_COLUMNS>> {
  const { store } = context;
  const { attribution } = selection;
  const flattenRequest = createRequestFlattener(context, attribution);
  for (const { thread: threadNumber, first, rows } of store.history.requests.scan({ snapshot: false })) {
    if (!selection.hasThread(threadNumber)) continue;
    const { agent = null, id: session = null } = attribution.getSession(threadNumber) ?? {};
    const thread = store.threads.get(threadNumber)?.id ?? null;
    for (const [index, request] of rows.entries()) {
      const owner = selection.getOwners(threadNumber)?.[first + index];
      if (request.isCopy || !selection.hasRequest(threadNumber, request, owner)) continue;
      const { at, model, version, tokens, webSearches, lowerBound } = request;
      const project = attribution.getProject(threadNumber, at);
      yield {
        ...flattenRequest(threadNumber, request, owner),
        ...{ host, agent, session, thread, model, version, ...tokens, webSearches, lowerBound },
        id: request.id ?? `${thread}:${first + index}`,
        project: attribution.getDirectory(threadNumber, at),
        repository: project && (project.repository ?? project.path),
      };
    }
  }
}

/** The tasks routed in a window, oldest first. */
export function* iterateTaskRows(
  { store }: ReadContext,
  { since, until }: TimeWindow,
  host: string,
): Generator<Row<typeof TASK_COLUMNS>> {
  for (const task of store.tasks.listAfter(0, { snapshot: false })) {
    if (task.routedAt < since || task.routedAt >= until) continue;
    const { tokens = NO_TOKENS, toolCalls = null, minutes = null } = task.measured ?? {};
    yield {
      ...{ host, ...flattenTask(task), ...tokens, toolCalls, minutes },
      project: task.cwd,
      advisedRoute: task.answer?.route ?? null,
      estimatedCost: task.estimate?.calibrated ?? null,
    };
  }
}
