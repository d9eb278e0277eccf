import { formatCompact, formatPercent } from "../../proto/format.ts";
import type { OptimizeAdvice } from "../../proto/optimize.ts";
import { median, minBy, roundFloatError, sumBy } from "../base/statistics.ts";
import type { AgentReplay, CandidateSettings } from "./agent-replay.ts";

// A compaction can lose what the agent knew, which no replay can see. So the rules below give up some saving for fewer.

const MIN_THRESHOLD = 100_000;
const MAX_THRESHOLD = 400_000;
const THRESHOLD_STEP = 5000;
/** The latest threshold that has this share of the best saving is taken. */
const RETAINED_SAVING = 0.8;
const MIN_THRESHOLD_SAVING = 0.03;
const MIN_LIFETIME_SAVING = 0.01;
const MIN_REQUESTS_PER_COMPACTION = 45;
/** What a threshold must leave above the context with which work resumes. */
const MIN_HEADROOM = 40_000;

export interface SettingsChoice {
  candidate: CandidateSettings;
  curve: OptimizeAdvice["modelled"]["curve"];
  /** Why the threshold stays; null if it moves. */
  thresholdReason: string | null;
}

/** `inForce` holds the current value of each setting that may be changed. */
export function chooseCheaperSettings(
  replay: AgentReplay,
  inForce: CandidateSettings,
  baselineUsd: number,
): SettingsChoice {
  const lifetimes = chooseCacheLifetimes(replay, inForce, {}, baselineUsd);
  const choice = chooseCompactionThreshold(replay, inForce.compactAt ?? 0, lifetimes, baselineUsd);
  // A smaller context makes a cold return cheaper, which may undo the case for a longer lifetime.
  return { ...choice, candidate: chooseCacheLifetimes(replay, inForce, choice.candidate, baselineUsd) };
}

function chooseCacheLifetimes(
  replay: AgentReplay,
  inForce: CandidateSettings,
  base: CandidateSettings,
  baselineUsd: number,
): CandidateSettings {
  const candidate = { ...base };
  for (const setting of ["cacheLifetime", "subagentCacheLifetime"] as const) {
    if (inForce[setting] === undefined) continue;
    const minutes = inForce[setting] === 5 ? 60 : 5;
    const savedUsd = replay.computeCost(base).usd - replay.computeCost({ ...base, [setting]: minutes }).usd;
    if (savedUsd >= MIN_LIFETIME_SAVING * baselineUsd) candidate[setting] = minutes;
  }
  return candidate;
}

function chooseCompactionThreshold(
  replay: AgentReplay,
  currentThreshold: number,
  lifetimes: CandidateSettings,
  baselineUsd: number,
): SettingsChoice {
  const { threads, model } = replay;
  const curve: SettingsChoice["curve"] = [];
  for (
    let compactAt = MIN_THRESHOLD;
    compactAt < Math.min(currentThreshold, MAX_THRESHOLD);
    compactAt += THRESHOLD_STEP
  ) {
    const { usd, compactions } = replay.computeCost({ ...lifetimes, compactAt });
    curve.push({ compactAt, usd: roundFloatError(usd), compactions });
  }
  const buildUnchangedChoice = (thresholdReason: string) => ({ candidate: {}, curve, thresholdReason });
  if (curve.length === 0) return buildUnchangedChoice("it already compacts as early as is safe");

  const currentUsd = replay.computeCost(lifetimes).usd;
  const getSavedShare = ({ usd }: { usd: number }) => (currentUsd - usd) / baselineUsd;
  const savingPoints = curve.filter((point) => getSavedShare(point) >= MIN_THRESHOLD_SAVING);
  if (savingPoints.length === 0) {
    const bestSaving = Math.max(0, ...curve.map(getSavedShare));
    return buildUnchangedChoice(
      `its sessions are short for its threshold: compacting earlier would save at most ${formatPercent(bestSaving)}`,
    );
  }
  const fixedPrompt =
    median(threads.filter(({ history }) => !history.isSubagent).map(({ history }) => history.fixedPrompt)) || 0;
  const minThreshold = fixedPrompt + model.summaryTokens + model.keptTokens + model.rereadTokens + MIN_HEADROOM;
  const pointsWithHeadroom = savingPoints.filter(({ compactAt }) => compactAt >= minThreshold);
  if (pointsWithHeadroom.length === 0)
    return buildUnchangedChoice(`its fixed prompt of ${formatCompact(fixedPrompt)} tokens would leave too little room`);

  const requests = sumBy(threads, ({ history }) => history.requests);
  const bestSaving = Math.max(...pointsWithHeadroom.map(getSavedShare));
  // Measured from the current threshold alone, each round of advice would give up more of the margin.
  const lateUsd = replay.computeCost({ ...lifetimes, compactAt: Math.max(currentThreshold, MAX_THRESHOLD) }).usd;
  const achievedSaving = (lateUsd - currentUsd) / baselineUsd;
  if (achievedSaving >= RETAINED_SAVING * (achievedSaving + bestSaving))
    return buildUnchangedChoice("its threshold already gives most of what compacting earlier can save");
  const allowed = pointsWithHeadroom.filter(({ compactions }) => compactions * MIN_REQUESTS_PER_COMPACTION <= requests);
  const chosen =
    allowed.findLast((point) => getSavedShare(point) >= RETAINED_SAVING * bestSaving) ??
    minBy(allowed, ({ usd }) => usd);
  if (!chosen)
    return buildUnchangedChoice(
      `a threshold that saves would compact more than once in ${MIN_REQUESTS_PER_COMPACTION} requests`,
    );
  return { candidate: { compactAt: chosen.compactAt }, curve, thresholdReason: null };
}
