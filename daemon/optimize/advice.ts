import { hash } from "node:crypto";
import { DAY } from "../../proto/duration.ts";
import type { Agent } from "../../proto/fields.ts";
import { formatCompact, formatCount } from "../../proto/format.ts";
import type { Env } from "../../proto/home.ts";
import type { CacheLifetime, OptimizeAdvice } from "../../proto/optimize.ts";
import type { AgentSetting } from "../../proto/tuning.ts";
import { AGENT_SETTINGS } from "../../proto/tuning.ts";
import type { CostControls, SettingsInForce } from "../agents/adapter.ts";
import { readSettingsFile } from "../agents/config/settings-file.ts";
import { minBy, roundFloatError, sumBy } from "../base/statistics.ts";
import type { AgentChangePart } from "../model/agent-change.ts";
import { findOpenTrial } from "../sessions/open-trial.ts";
import type { ReadContext } from "../store/context.ts";
import type { CandidateSettings, ThreadInForce } from "./agent-replay.ts";
import { AgentReplay } from "./agent-replay.ts";
import { chooseCheaperSettings } from "./choose-settings.ts";
import { toPessimisticModel } from "./compaction-model.ts";

const MIN_REQUESTS = 200;
/** A change that was measured to cost more is not advised again for this long. */
const RETRY_AFTER_MS = 28 * DAY;

export type PlannedEdit = Pick<
  AgentChangePart,
  "setting" | "before" | "after" | "model" | "key" | "valueAfter" | "modelledShare"
>;

export interface AdvicePlan {
  advice: OptimizeAdvice;
  /** The items that no stronger layer overrides. */
  edits: PlannedEdit[];
  /** The file as it was read. */
  fileHash: string | null;
}

const formatCacheLifetime = (minutes: number) => (minutes === 60 ? "1 hour" : "5 minutes");

export function describeSettingEdit({
  setting,
  before,
  after,
  model,
}: Pick<PlannedEdit, "setting" | "before" | "after" | "model">): string {
  if (setting === "compactAt")
    return `Compact ${model ? `${model} ` : ""}at ${formatCompact(after)} tokens instead of ${formatCompact(before)}`;
  return `Keep ${setting === "cacheLifetime" ? "the" : "subagents'"} cache for ${formatCacheLifetime(after)} instead of ${formatCacheLifetime(before)}`;
}

/** With a `model`, the advice is for that model alone, and `allThreads` are its threads. */
export function computeAdviceAndEdits(
  context: ReadContext,
  env: Env,
  agent: Agent,
  controls: CostControls,
  allThreads: ThreadInForce[],
  model: string | null = null,
): AdvicePlan {
  const global = controls.readSettings(env, null, model);
  // A layer that overrides the edit everywhere is reported beside what the edit would save without it.
  const threads = allThreads.map((thread) => ({ ...thread, settings: omitGlobalOverrides(thread.settings, global) }));
  const replay = new AgentReplay(threads);
  const measured = {
    requests: sumBy(threads, ({ history }) => history.requests),
    usd: roundFloatError(sumBy(threads, ({ history }) => history.measuredUsd)),
  };
  const baselineUsd = replay.computeCost({}).usd;
  const inForce = getEffectiveSettingValues(replay, global);
  const blocker =
    threads.find(({ settings }) => settings.compactAt.blocker)?.settings.compactAt.blocker ??
    findAdviceBlocker(context, agent, measured.requests);
  const choice = chooseCheaperSettings(replay, omitRegressedSettings(context, agent, inForce), baselineUsd);
  const candidate = blocker ? {} : choice.candidate;
  const toSaving = (savedUsd: number) => ({
    share: baselineUsd > 0 ? roundFloatError(savedUsd / baselineUsd) : 0,
    usd: roundFloatError(savedUsd),
  });

  const items: OptimizeAdvice["items"] = [];
  const edits: PlannedEdit[] = [];
  const applied: CandidateSettings = {};
  let cost = { usd: baselineUsd, compactions: 0 };
  const hasSubscription = global.cacheLifetime?.value === null && replay.accountLifetimes.cacheLifetime === 60;
  for (const setting of AGENT_SETTINGS) {
    const [before, after] = [inForce[setting], candidate[setting]];
    if (before === undefined || after === undefined) continue;
    const previousUsd = cost.usd;
    cost = replay.computeCost(Object.assign(applied, { [setting]: after }));
    const [saving, overriddenBy] = [toSaving(previousUsd - cost.usd), global[setting]?.overriddenBy ?? null];
    const [key, valueAfter] = controls.toConfigEntry(setting, after, env, model);
    const edit = { setting, before, after, key, valueAfter, modelledShare: saving.share, ...(model && { model }) };
    const drawback = describeDrawback(edit, measured.requests / cost.compactions, hasSubscription);
    items.push({ setting, change: describeSettingEdit(edit), ...saving, drawback, overriddenBy });
    if (overriddenBy === null) edits.push(edit);
  }

  const pessimisticModel = toPessimisticModel(replay.model);
  const pessimisticUsd =
    replay.computeCost({}, pessimisticModel).usd - replay.computeCost(candidate, pessimisticModel).usd;
  const file = controls.getSettingsPath(env);
  const { content, hash: fileHash, error } = readSettingsFile(file, controls.format);
  const diff = edits.flatMap(({ key, valueAfter }) => {
    const { formatEntry } = controls.format;
    return [
      ...(content[key] === undefined ? [] : [`- ${formatEntry(key, content[key])}`]),
      `+ ${formatEntry(key, valueAfter)}`,
    ];
  });
  const overrides = new Set(
    threads.flatMap(({ settings }) => items.flatMap(({ setting }) => settings[setting]?.overriddenBy ?? [])),
  );
  const toLifetime = (minutes: number): CacheLifetime => (minutes === 60 ? "1h" : "5m");
  const advice: OptimizeAdvice = {
    id: hash("sha256", JSON.stringify([agent, fileHash, diff]), "hex").slice(0, 12),
    agent,
    compactAt: candidate.compactAt ?? null,
    ...(candidate.cacheLifetime && { cacheLifetime: toLifetime(candidate.cacheLifetime) }),
    ...(candidate.subagentCacheLifetime && { subagentCacheLifetime: toLifetime(candidate.subagentCacheLifetime) }),
    reason:
      items.length > 0 ? null : (blocker ?? describeThresholdRegression(context, agent) ?? choice.thresholdReason),
    items,
    ...(error && { fileError: error }),
    notes: [
      ...(error ? [`${file} cannot be edited: ${error}`] : []),
      ...edits.flatMap(({ setting, after, key, valueAfter }) =>
        setting === "compactAt" && valueAfter !== after
          ? `With ${key} at ${valueAfter}, it compacts at ${formatCompact(after)} tokens`
          : [],
      ),
      ...(model ? [`Its threshold is set for one model at a time, so these figures are for ${model} alone`] : []),
      ...[...overrides].map((layer) => `${layer} overrides the edit for some sessions, whose saving is left out`),
    ],
    file,
    diff,
    measured,
    modelled: {
      ...toSaving(baselineUsd - cost.usd),
      baselineUsd: roundFloatError(baselineUsd),
      pessimistic: toSaving(pessimisticUsd),
      requestsPerCompaction: cost.compactions > 0 ? Math.round(measured.requests / cost.compactions) : null,
      replayError:
        measured.usd > 0 ? Number((replay.computeCostAtObservedThresholds().usd / measured.usd - 1).toFixed(4)) : null,
      curve: choice.curve,
      assumptions: replay.model,
    },
  };
  return { advice, edits, fileHash };
}

function omitGlobalOverrides(settings: SettingsInForce, global: SettingsInForce): SettingsInForce {
  const result = structuredClone(settings);
  for (const setting of AGENT_SETTINGS) {
    const inForce = result[setting];
    if (inForce && inForce.overriddenBy === global[setting]?.overriddenBy) inForce.overriddenBy = null;
  }
  return result;
}

/** Models differ in their windows, so the threshold shown is that of the threads with most of the cost. */
function getEffectiveSettingValues(
  { threads, accountLifetimes }: AgentReplay,
  global: SettingsInForce,
): CandidateSettings {
  const byThreshold = Map.groupBy(threads, ({ maxThreshold }) => Math.min(maxThreshold, global.compactAt.value));
  const [compactAt] = minBy([...byThreshold], ([, group]) => -sumBy(group, ({ history }) => history.measuredUsd)) ?? [];
  return {
    compactAt,
    cacheLifetime: global.cacheLifetime && (global.cacheLifetime.value ?? accountLifetimes.cacheLifetime),
    subagentCacheLifetime:
      global.subagentCacheLifetime && (global.subagentCacheLifetime.value ?? accountLifetimes.subagentCacheLifetime),
  };
}

function findAdviceBlocker({ store }: ReadContext, agent: Agent, requests: number): string | null {
  const open = findOpenTrial(store, agent);
  if (open) return `c${open.number} is on trial; "reckon savings" shows how it stands`;
  return requests < MIN_REQUESTS
    ? `too little history: ${formatCount(requests, "priced request")}, and advice needs ${MIN_REQUESTS}`
    : null;
}

const listRegressedSettings = ({ store, now }: ReadContext, agent: Agent): AgentSetting[] =>
  store.agentChanges
    .list()
    .filter((change) => change.agent === agent)
    .flatMap(({ parts }) => parts)
    .filter(
      ({ state, stateAt, result }) =>
        state === "rolledBack" && now - stateAt < RETRY_AFTER_MS && (result?.difference?.share ?? 0) < 0,
    )
    .map(({ setting }) => setting);

const omitRegressedSettings = (context: ReadContext, agent: Agent, inForce: CandidateSettings): CandidateSettings => ({
  ...inForce,
  ...Object.fromEntries(listRegressedSettings(context, agent).map((setting) => [setting, undefined])),
});

const describeThresholdRegression = (context: ReadContext, agent: Agent) =>
  listRegressedSettings(context, agent).includes("compactAt")
    ? "compacting earlier was measured to cost more in the last four weeks"
    : null;

function describeDrawback(
  { setting, after }: PlannedEdit,
  requestsPerCompaction: number,
  hasSubscription: boolean,
): string {
  if (setting === "compactAt")
    return `a compaction about every ${Math.round(requestsPerCompaction)} requests, and each can lose detail that the agent knew`;
  const drawback =
    after === 60
      ? "each cache write costs 60% more, so it pays only while you keep pausing for 5 to 60 minutes"
      : "a pause of over 5 minutes rewrites the whole context";
  return hasSubscription
    ? `${drawback}; you seem to have a subscription, whose quota may not follow list prices`
    : drawback;
}
