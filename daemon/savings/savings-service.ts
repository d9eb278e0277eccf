import { isDeepStrictEqual } from "node:util";
import { ReckonError } from "../../proto/error.ts";
import type { Env } from "../../proto/home.ts";
import type { ApplyRequest, Optimization, OptimizeQuery } from "../../proto/optimize.ts";
import type { Change } from "../../proto/tuning.ts";
import { toIsoString } from "../base/clock.ts";
import { describeFileError } from "../base/errors.ts";
import { roundFloatError, sumBy } from "../base/statistics.ts";
import type { EstimationContext } from "../estimation/context.ts";
import type { AgentChange, TrialSamples } from "../model/agent-change.ts";
import type { AdvicePlan } from "../optimize/advice.ts";
import { computeSettingsAdvice, overrideCostVariables } from "../reports/optimization.ts";
import { runInTransaction } from "../store/context.ts";
import {
  findSettingsFileError,
  listUserEditedParts,
  saveAndLogPartState,
  stageAgentChange,
  writePendingEditsAndRollbacks,
} from "./change-journal.ts";
import { LOOKS } from "./decide-trial.ts";
import { collectTrialArmSamples, measureTrial } from "./measure-trial.ts";
/** Applies advice to the agents' settings, runs its trials, and rolls it back. */
export class SavingsService {
  readonly #getContext: () => EstimationContext;
  readonly #env: Env;
  readonly #isBehind: () => boolean;

  constructor(getContext: () => EstimationContext, env: Env, isBehind: () => boolean) {
    this.#isBehind = isBehind;
    this.#getContext = getContext;
    this.#env = env;
  }

  async decideTrialsAndComputeAdvice({ variables, ...filter }: OptimizeQuery): Promise<AdvicePlan[]> {
    await this.measureAndDecideTrials();
    return this.#getContext().runScan(computeSettingsAdvice, overrideCostVariables(this.#env, variables), filter);
  }

  async applyAdvice({ adviceId, ...query }: ApplyRequest): Promise<Pick<Optimization, "advice" | "changes">> {
    if (query.project !== undefined)
      throw new ReckonError(
        "invalid",
        "project: the settings hold in every project, so apply the advice for all of them",
      );
    const plans = await this.decideTrialsAndComputeAdvice(query);
    const selected = plans.filter(({ advice, edits }) => edits.length > 0 && (adviceId ?? advice.id) === advice.id);
    if (adviceId !== undefined && selected.length === 0)
      throw new ReckonError("conflict", "adviceId: the advice or its file has changed; ask for it again");
    // One transaction, so that a file that is refused leaves the other agents' alone too.
    const staged = runInTransaction(this.#getContext(), (context) =>
      selected.map((plan) => stageAgentChange(context, this.#env, plan)),
    );
    for (const change of staged) this.#applyOrDiscardPendingEdits(change);
    const changes = staged
      .map(({ number }) => this.#findChange(`c${number}`))
      .flatMap((change) => (change ? toChangeResponse(change) : []));
    if (changes.length < staged.length)
      throw new ReckonError(
        "conflict",
        'a settings file changed while it was being edited; run "reckon optimize" again',
      );
    return { advice: plans.map(({ advice }) => advice), changes };
  }

  /** undefined if `id` is not a change of an agent's settings. */
  rollBackChange(id: string): Change | undefined {
    this.#applyAllPendingEdits();
    const found = this.#findChange(id);
    if (!found) return undefined;
    const error = this.#findRollbackError(found);
    if (error) throw new ReckonError("conflict", error);
    runInTransaction(this.#getContext(), (context) => {
      const change = this.#findChange(id) ?? found;
      for (const part of change.parts)
        if (part.state !== "rolledBack")
          saveAndLogPartState(context, change, part, "rolledBack", `by hand, in ${change.file}`);
    });
    this.#applyAllPendingEdits();
    return toChangeResponse(this.#findChange(id) ?? found);
  }

  #findRollbackError(change: AgentChange, changes = this.#getContext().store.agentChanges.list()): string | undefined {
    if (!change.parts.some(({ state, isRollbackPending }) => state !== "rolledBack" || isRollbackPending))
      return undefined;
    const listActiveKeys = ({ parts }: AgentChange) =>
      parts.flatMap(({ state, key }) => (state === "rolledBack" ? [] : key));
    const later = changes
      .filter(({ number, file }) => number > change.number && file === change.file)
      .find((other) => listActiveKeys(other).some((key) => listActiveKeys(change).includes(key)));
    return later
      ? `c${later.number} has changed the same setting since; roll that back first`
      : findSettingsFileError(change);
  }

  applyPendingEditsAndListChanges(): Change[] {
    this.#applyAllPendingEdits();
    return this.#getContext()
      .store.agentChanges.list()
      .map((change, _, changes) => {
        const rollbackError = this.#findRollbackError(change, changes);
        return { ...toChangeResponse(change), ...(rollbackError && { rollbackError }) };
      });
  }

  async collectTrialSamples(): Promise<TrialSamples[]> {
    const trials: TrialSamples[] = [];
    for (const change of this.#getContext().store.agentChanges.list())
      for (const part of change.parts) {
        const { randomised, control, treated } = await this.#getContext().runScan(collectTrialArmSamples, change, part);
        trials.push({ change, part, randomised, control, treated });
      }
    return trials;
  }

  /** Measures every open trial, and acts on those that are decided. */
  async measureAndDecideTrials(): Promise<void> {
    this.#applyAllPendingEdits();
    // A decision is final, so it must not rest on part of the requests or tool calls.
    if (this.#isBehind()) return;
    for (const change of this.#getContext().store.agentChanges.list()) {
      const overridden = listUserEditedParts(change);
      for (const [index, part] of change.parts.entries()) {
        if (part.state !== "trial") continue;
        const { outcome, ...result } = await this.#getContext().runScan(measureTrial, change, part);
        const decidedState = outcome === "rollBack" ? "rolledBack" : outcome === "undecided" ? null : "kept";
        const state = overridden.includes(part) ? "ended" : decidedState;
        if (state === "ended") Object.assign(result, { saving: null, reason: `a person changed ${part.key}` });
        if (state === null && isDeepStrictEqual(result, part.result)) continue;
        runInTransaction(this.#getContext(), (context) => {
          // Another process may have decided it, or rolled it back, during the measurement.
          const current = this.#findChange(`c${change.number}`);
          const currentPart = current?.parts[index];
          if (!current || currentPart?.state !== "trial") return;
          currentPart.result = result;
          if (state) saveAndLogPartState(context, current, currentPart, state, result.reason);
          else context.store.agentChanges.put(current);
        });
      }
    }
    this.#applyAllPendingEdits();
  }

  #findChange(id: string): AgentChange | undefined {
    return this.#getContext()
      .store.agentChanges.list()
      .find(({ number }) => `c${number}` === id);
  }

  #applyAllPendingEdits(): void {
    for (const change of this.#getContext().store.agentChanges.list())
      if (change.isPending || change.parts.some(({ isRollbackPending }) => isRollbackPending))
        this.#applyOrDiscardPendingEdits(change);
  }

  #applyOrDiscardPendingEdits({ number, file }: AgentChange): void {
    const failure = runInTransaction(this.#getContext(), (context) => {
      const change = this.#findChange(`c${number}`);
      try {
        return change && writePendingEditsAndRollbacks(context, change);
      } catch (error) {
        if (change?.isPending) context.store.agentChanges.remove(change);
        return error instanceof ReckonError
          ? error
          : new ReckonError("conflict", `${file} could not be written (${describeFileError(error)})`);
      }
    });
    if (failure) throw failure;
  }
}

function toChangeResponse({ number, agent, at, file, parts, log }: AgentChange): Change {
  const [part] = parts;
  if (!part) throw new RangeError(`change c${number} has no part`);
  const { setting, before, after, result } = part;
  const { state, stateAt } =
    parts.find((candidate) => candidate.state === "trial") ??
    parts.find((candidate) => candidate.state === "kept") ??
    part;
  return {
    ...{
      id: `c${number}`,
      agent,
      setting,
      before,
      after,
      state,
      at: toIsoString(at),
      stateAt: toIsoString(stateAt),
      log,
    },
    file,
    parts: parts.map(({ key, valueBefore = null, valueAfter, state, modelledShare, result }) => ({
      ...{ key, before: valueBefore, after: valueAfter, state, modelledGain: modelledShare },
      sessions: { control: 0, treated: 0, ...result?.sessions, needed: result?.needed ?? LOOKS[0] },
    })),
    modelledGain: roundFloatError(sumBy(parts, ({ modelledShare }) => modelledShare)),
    trial: {
      measured: Math.min(result?.sessions.control ?? 0, result?.sessions.treated ?? 0),
      needed: result?.needed ?? LOOKS[0],
      medianBefore: null,
      medianAfter: null,
    },
  };
}
