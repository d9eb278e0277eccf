import { resolve } from "node:path";
import { getAgentAdapter } from "../../daemon/index.ts";
import { DEFAULT_AGENT } from "../../proto/constants.ts";
import { ReckonError } from "../../proto/error.ts";
import type { RouteRequest } from "../../proto/route.ts";
import type { Api } from "./api.ts";
import { assertAgentCanStart, assertBudgetIsEnforceable } from "./launch-checks.ts";
import type { RunTaskOptions, RunTaskResult } from "./run-task-types.ts";
import type { RunPlan } from "./task-run.ts";
import { TaskRun } from "./task-run.ts";

/** How long a killed runner holds its session. Only an agent that `runAgentProcess` started is known to stop with it. */
const LEASE_SECONDS = 20;

const isDaemonUnavailableError = (error: unknown) => error instanceof ReckonError && error.status >= 500;

/** Runs one task, from its route to its measurement. However it ends, the task is finished. */
export async function runTask(api: Api, options: RunTaskOptions): Promise<RunTaskResult> {
  const request = buildRouteRequest(options);
  if (!options.runAgent) assertAgentCanStart(request);
  await assertBudgetIsEnforceable(api, request);
  options.signal?.throwIfAborted();
  const answer = await api.route(request).catch((error) => {
    if (!isDaemonUnavailableError(error)) throw error;
    options.onProgress?.(`running unrouted and unmeasured, because ${error.message}`);
    return buildUnroutedRunPlan(request);
  });
  const run = new TaskRun(api, answer, options);
  try {
    return await run.execute();
  } catch (error) {
    // An abort while waiting for another runner must leave that runner's task alone.
    if (answer.taskId && !options.signal?.aborted)
      await api.finish(answer.taskId, { reason: "the agent could not be run" }).catch(() => {});
    throw error;
  }
}

function buildRouteRequest(options: RunTaskOptions): RouteRequest {
  const {
    prompt,
    cwd = ".",
    flags = [],
    signal: _signal,
    runAgent,
    stdout: _stdout,
    stderr: _stderr,
    onProgress: _onProgress,
    ...fields
  } = options;
  if (!prompt?.trim()) throw new ReckonError("invalid", "prompt: must not be empty");
  const { model, profile, needsFreshSession } = getAgentAdapter(fields.agent ?? DEFAULT_AGENT).launcher.parseFlags(
    flags,
  );
  if (model !== null && (fields.model ?? model) !== model)
    throw new ReckonError("invalid", `model: the flags name ${model}, which differs from the model option`);
  return {
    ...(!runAgent && { leaseSeconds: LEASE_SECONDS }),
    ...fields,
    profile: fields.profile ?? profile,
    cwd: resolve(cwd),
    ...(model !== null && { model }),
    ...(needsFreshSession && { fresh: true }),
  };
}

function buildUnroutedRunPlan({ agent = DEFAULT_AGENT, cwd, model, budget }: RouteRequest): RunPlan {
  const { launcher } = getAgentAdapter(agent);
  const sessionId = launcher.createSessionId();
  const args = launcher.buildArguments({
    sessionId,
    resume: false,
    model: model ?? null,
    compactAt: null,
    budgetUsd: budget?.usd ?? null,
  });
  const launch = { command: launcher.executable, args, cwd };
  return {
    taskId: null,
    route: "handoff",
    repeated: false,
    sessionId,
    fromSessionId: null,
    launch,
    note: null,
    briefTemplate: [],
  };
}
