import { ReckonError } from "../../proto/error.ts";
import type { Label, Measured } from "../../proto/task.ts";
import { roundFloatError, sumBy } from "../base/statistics.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { mapTokenKinds } from "../model/price.ts";
import { computeCacheHitRatio } from "../pricing/spend.ts";
import { buildTaskResponse } from "../tasks/view.ts";

/** The sum of the tasks with a label, in any project and of any agent. */
export function sumTasksWithLabel(context: EstimationContext, label: string): Label {
  const tasks = [...context.store.tasks.listByLabel(label)].map((task) => buildTaskResponse(context, task));
  if (tasks.length === 0)
    throw new ReckonError("not_found", 'label: no task has exactly this one; "reckon tasks" lists them');
  const measurements = tasks.flatMap(({ measured }) => measured ?? []);
  const sumMeasured = (getValue: (measured: Measured) => number) =>
    roundFloatError(sumBy(measurements, (measured) => getValue(measured)));
  const unpriced = measurements.flatMap((measured) => measured.unpriced ?? []);
  const sumUsd = (getValue: (measured: Measured) => number | null) =>
    unpriced.length > 0 ? null : sumMeasured((item) => getValue(item) ?? 0);
  const tokens = mapTokenKinds((kind) => sumMeasured((measured) => measured.tokens[kind]));
  return {
    label,
    requests: sumMeasured(({ requests }) => requests),
    tokens,
    cost: sumMeasured(({ cost }) => cost),
    usd: sumUsd(({ usd }) => usd),
    ...(unpriced.length > 0 && {
      unpriced: {
        models: [...new Set(unpriced.flatMap(({ models }) => models))].sort(),
        requests: sumMeasured((measured) => measured.unpriced?.requests ?? 0),
        restUsd: sumMeasured((measured) => measured.usd ?? measured.unpriced?.restUsd ?? 0),
      },
    }),
    lowerBound: measurements.some(({ lowerBound }) => lowerBound),
    costByKind: mapTokenKinds((kind) => sumMeasured(({ costByKind }) => costByKind[kind])),
    cache: {
      hitRatio: computeCacheHitRatio(tokens),
      saved: sumMeasured(({ cache }) => cache.saved),
      savedNet: sumMeasured(({ cache }) => cache.savedNet),
      savedUsd: sumUsd(({ cache }) => cache.savedUsd),
      savedNetUsd: sumUsd(({ cache }) => cache.savedNetUsd),
    },
    turns: sumMeasured(({ turns }) => turns),
    toolCalls: sumMeasured(({ toolCalls }) => toolCalls),
    shellCommands: sumMeasured(({ shellCommands }) => shellCommands),
    filesChanged: [...new Set(measurements.flatMap(({ filesChanged }) => filesChanged))],
    minutes: sumMeasured(({ minutes }) => minutes),
    failures: tasks.flatMap(({ id, outcome, failureReason }) =>
      outcome === null || outcome === "done" ? [] : { taskId: id, outcome, reason: failureReason },
    ),
    tasks,
  };
}
