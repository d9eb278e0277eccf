import { hash } from "node:crypto";
import { toIsoString } from "../base/clock.ts";
import type { TrialSamples } from "../model/agent-change.ts";
import { createRequestFlattener, flattenTask } from "../reports/flat-rows.ts";
import { Attribution } from "../reports/fold/attribution.ts";
import { Selection } from "../reports/fold/selection.ts";
import type { ReadContext } from "../store/context.ts";

// Every field that leaves the machine is named in this file or in flat-rows.ts. None is a path.

export type Row = Record<string, unknown>;

/** Rows that are sent together, whenever their `digest` is not the one that the server holds for `key`. */
export interface SyncRecord {
  table: "requests" | "tasks" | "trials";
  key: string;
  digest: string;
  /** `copyIds` are the requests that it holds as copies of another thread's. */
  readRows(): { rows: Row[]; copyIds: string[] };
}

const computeDigest = (value: unknown) => hash("sha1", JSON.stringify(value), "base64url").slice(0, 20);

/** A local model may be named by its file. */
const stripModelPath = (model: string) => model.replace(/^([\w.-]+\/)?[/~.].*\//, "$1");

const createSingleRowRecord = (table: SyncRecord["table"], row: Row): SyncRecord => ({
  ...{ table, key: `${table} ${row.id}`, digest: computeDigest(row) },
  readRows: () => ({ rows: [row], copyIds: [] }),
});

export function* listThreadRecords(context: ReadContext): Generator<SyncRecord> {
  const { store, getPrice } = context;
  const selection = new Selection(context, {});
  const { attribution } = selection;
  const flattenRequest = createRequestFlattener(context, attribution);
  for (let thread = 1, end = store.threads.getNextNumber(); thread < end; thread++) {
    const [session, threadId] = [attribution.getSession(thread), store.threads.get(thread)?.id];
    if (!session || threadId === undefined) continue;
    const [key, owners] = [computeDigest(threadId), selection.getOwners(thread)];
    const getRepository = (at: number) => attribution.getProject(thread, at)?.repository ?? null;
    const gaps = store.cursors.listUsageGaps(threadId);
    // The sums change whenever a row does, and are far quicker to read.
    const sums = store.sums
      .listForThread(thread)
      .filter((sum) => selection.hasRequest(thread, sum, undefined))
      .map((sum) => [sum, getPrice(sum.model, sum.at), getRepository(sum.at), attribution.getPullRequest(thread, sum)]);

    const readRows = () => {
      const requests = store.history.requests.list(thread);
      const rows = requests.flatMap((request, index): Row[] => {
        if (request.isCopy || !selection.hasRequest(thread, request, undefined)) return [];
        const { at, model, tokens } = request;
        const owner = owners?.[index];
        const precedesGap = gaps.some((gap) => gap >= at && gap < (requests[index + 1]?.at ?? Infinity));
        return [
          {
            id: request.id ?? `${key}:${index}`,
            ...{ thread: key, agent: session.agent, session: session.id, repository: getRepository(at) },
            ...flattenRequest(thread, request, owner),
            ...{ lane: owner?.lane ?? null, model: stripModelPath(model), input: tokens.input, output: tokens.output },
            ...{
              cache_read: tokens.cacheRead,
              cache_write_5m: tokens.cacheWrite5m,
              cache_write_1h: tokens.cacheWrite1h,
            },
            lower_bound: request.lowerBound || precedesGap,
          },
        ];
      });
      return { rows, copyIds: requests.flatMap(({ id, isCopy }) => (isCopy && id) || []) };
    };
    yield {
      table: "requests",
      key,
      digest: computeDigest([session, sums, owners, gaps, attribution.labelRules]),
      readRows,
    };
  }
}

export function* listTaskRecords(context: ReadContext): Generator<SyncRecord> {
  const { projects } = new Attribution(context.store);
  for (const task of context.store.tasks.listAfter(0, { snapshot: false })) {
    const { routedAt, finishedAt, lowerBound, model, ...columns } = flattenTask(task);
    yield createSingleRowRecord("tasks", {
      ...{ ...columns, repository: projects.get(task.cwd).repository, branch: task.git?.branch ?? null },
      ...{
        routed_at: routedAt,
        finished_at: finishedAt,
        model: model && stripModelPath(model),
        lower_bound: lowerBound,
      },
    });
  }
}

export const toTrialRecord = ({ change, part, randomised, control, treated }: TrialSamples): SyncRecord =>
  createSingleRowRecord("trials", {
    ...{ id: `c${change.number} ${part.setting}`, agent: change.agent, setting: part.setting },
    ...{ value_before: part.before, value_after: part.after, state: part.state, applied_at: toIsoString(change.at) },
    ...{ randomised, saved_usd: part.result?.saving?.usd ?? null, control, treated },
  });
