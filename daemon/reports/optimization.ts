import { AGENTS } from "../../proto/constants.ts";
import { ReckonError } from "../../proto/error.ts";
import type { Agent } from "../../proto/fields.ts";
import type { Env } from "../../proto/home.ts";
import type { Filter } from "../../proto/usage.ts";
import type { SettingsInForce } from "../agents/adapter.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import { getBilledPromptSize } from "../model/request.ts";
import type { AdvicePlan } from "../optimize/advice.ts";
import { computeAdviceAndEdits } from "../optimize/advice.ts";
import type { ModelThread } from "../optimize/model-advice.ts";
import { computePerModelAdvice } from "../optimize/model-advice.ts";
import { buildThreadHistory } from "../optimize/thread-history.ts";
import { EXTENDED_WINDOW } from "../pricing/context-window.ts";
import { getContextWindow } from "../sessions/session-context.ts";
import type { ReadContext } from "../store/context.ts";
import { Selection } from "./fold/selection.ts";
import type { Fold } from "./fold/trace.ts";
import { foldSelectedThreads } from "./fold/trace.ts";

/** Collects the threads of each agent that has cost controls. `computeAdviceForAgents` then replays them. */
export function createOptimizationFold(
  context: ReadContext,
  env: Env,
): Fold<unknown> & { computeAdviceForAgents(): AdvicePlan[] } {
  const threadsByAgent = new Map<Agent, ModelThread[]>();
  const settingsByScope = new Map<string, SettingsInForce>();
  return {
    add({ thread, session, steps }) {
      const { agent, number, rowCounts, contextState, lastAt } = thread;
      const controls = getAgentAdapter(agent).costControls;
      if (!controls || !steps.some(({ counted }) => counted)) return;
      const history = buildThreadHistory(
        thread,
        steps,
        rowCounts.compactions > 0 ? context.store.history.compactions.list(number) : [],
      );
      const modelReference = thread.modelReference ?? null;
      const sessionModelReference = context.store.threads.find(session.id)?.modelReference ?? null;
      const model = controls.isPerModel ? modelReference : (contextState?.model ?? null);
      const settings = settingsByScope.getOrInsertComputed(`${agent} ${model} ${session.cwd}`, () =>
        controls.readSettings(env, session.cwd, model),
      );
      // A context that outgrew the model's usual window shows that the window was larger.
      const peak = history.steps.reduce((highest, { prompt }) => Math.max(highest, prompt), 0);
      const window = getContextWindow(context, {
        ...thread,
        contextState: contextState && { ...contextState, context: peak },
      });
      const maxThreshold = controls.getMaxThreshold(window ?? EXTENDED_WINDOW);
      const peakPrompt = steps.reduce(
        (highest, { row }) =>
          row.chain === "main" && row.model === contextState?.model
            ? Math.max(highest, getBilledPromptSize(row))
            : highest,
        0,
      );
      threadsByAgent
        .getOrInsertComputed(agent, () => [])
        .push({ history, settings, maxThreshold, lastAt, modelReference, sessionModelReference, peakPrompt });
    },
    finish: () => null,
    computeAdviceForAgents() {
      const plans: AdvicePlan[] = [];
      for (const agent of AGENTS) {
        const [controls, threads] = [getAgentAdapter(agent).costControls, threadsByAgent.get(agent)];
        if (!controls || !threads) continue;
        if (controls.isPerModel) plans.push(...computePerModelAdvice(context, env, agent, controls, threads));
        else plans.push(computeAdviceAndEdits(context, env, agent, controls, threads));
      }
      return plans;
    },
  };
}

export function computeSettingsAdvice(context: ReadContext, env: Env, filter: Filter): AdvicePlan[] {
  if (filter.agent && !getAgentAdapter(filter.agent).costControls)
    throw new ReckonError("invalid", `agent: ${filter.agent} has no compaction setting`);
  const fold = createOptimizationFold(context, env);
  foldSelectedThreads(context, new Selection(context, filter), fold);
  return fold.computeAdviceForAgents();
}

/** `env`, with the agents' cost variables replaced by the caller's `NAME=value,…`. */
export function overrideCostVariables(env: Env, variables: string | undefined): Env {
  if (variables === undefined) return { ...env };
  const given = new Map(variables.split(",").map((entry) => [entry.split("=")[0], entry.split("=")[1]]));
  const names = AGENTS.flatMap((agent) => getAgentAdapter(agent).costControls?.variables ?? []);
  return { ...env, ...Object.fromEntries(names.map((name) => [name, given.get(name)])) };
}
