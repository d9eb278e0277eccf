import { describeRegimeChange, formatCompact, formatCount, formatPercent } from "../../proto/format.ts";
import type { Claims, Finding } from "../../proto/tuning.ts";
import { toIsoString } from "../base/clock.ts";
import { createSeededRandom, median, quantile, resample, sortAscending } from "../base/statistics.ts";
import type { ChangeRecord, TrialTask } from "../model/change-record.ts";
import type { RegimeChangeRecord } from "../model/regime.ts";
import { getMedianCost, TRIAL_TASKS } from "./trial.ts";

// Task costs vary so much that a change with no effect often shows a saving, so a kept trial alone is no claim.

const NO_SAVING = "no measured saving to report";
const RESAMPLES = 2000;
const MAX_MIX_SHIFT = 0.2;

/** `formatDate` formats a time as a date. `regimeChanges` are those during the baseline and the trial. */
export function computeTrialStatistics(
  change: Pick<ChangeRecord, "number" | "setting" | "baseline">,
  trial: TrialTask[],
  regimeChanges: RegimeChangeRecord[],
  formatDate: (at: number) => string,
): Finding {
  const [before, after] = [summarizeTasks(change.baseline), summarizeTasks(trial)];
  const interval = bootstrapSavingInterval(change.baseline, trial, change.number);
  const flippedRoutes = trial.filter(({ flipped }) => flipped).length;
  const reasons = [
    after.medianCost >= before.medianCost
      ? "the median did not fall"
      : interval.low <= 0 && "the 95% interval includes zero",
    after.failed > before.failed && `more tasks failed than before (${after.failed} against ${before.failed})`,
    ...(["lane", "model"] as const).map((field) => describeTaskMixShift(field, change.baseline, trial)),
  ].filter((reason) => typeof reason === "string");

  const formatDateRange = (side: Finding["before"]) =>
    [...new Set([side.from, side.to].map((at) => formatDate(Date.parse(at))))].join(" to ");
  const figures =
    `from ${formatCompact(before.medianCost)} to ${formatCompact(after.medianCost)}, measured over ${TRIAL_TASKS} tasks before and ` +
    `${TRIAL_TASKS} after, on ${formatDateRange(before)} and ${formatDateRange(after)} (95% interval of the saving: ${formatPercent(interval.low)} to ` +
    `${formatPercent(interval.high)}; the change flipped ${formatCount(flippedRoutes, "route")})`;
  const reason = reasons.join(", and ") || null;
  const edits = new Set(regimeChanges.flatMap(({ kind, what }) => (kind === "settings" ? what.split(", ") : [])));
  edits.delete(change.setting);
  const others = regimeChanges.flatMap((regimeChange) =>
    regimeChange.kind === "settings" ? [] : describeRegimeChange(regimeChange),
  );
  const notes = [
    flippedRoutes === 0 &&
      change.setting !== "keepWarmLead" &&
      "The change flipped no route, so any difference has another cause.",
    edits.size > 0 && `Other settings changed meanwhile: ${[...edits].join(", ")}.`,
    others.length > 0 && `The regime changed meanwhile: ${[...new Set(others)].join("; ")}.`,
  ].filter((note) => typeof note === "string");
  return {
    ...{
      changeId: `c${change.number}`,
      setting: change.setting,
      reason,
      before,
      after,
      interval,
      flippedRoutes,
      notes,
    },
    statement: reason ? `${NO_SAVING}: ${reason}. The median went ${figures}` : `median cost per task fell ${figures}`,
  };
}

/** `changes` must be newest first. */
export function buildSavingClaimsReport(changes: ChangeRecord[]): Claims {
  const findings = changes.flatMap(({ finding, state }) => {
    if (!finding) return [];
    const isManuallyRolledBack = state === "rolledBack" && finding.after.medianCost <= finding.before.medianCost;
    return isManuallyRolledBack
      ? { ...finding, notes: [...finding.notes, "The change has since been rolled back by hand."] }
      : finding;
  });
  const claims = findings.filter(({ reason }) => reason === null);
  const unclaimed = findings.filter(({ reason }) => reason !== null);
  const [claim] = claims;
  // One trial in forty passes by chance, so a claim is always set among all that were run.
  const summary = claim
    ? `${claim.statement}; ${claims.length} of ${formatCount(findings.length, "trial")} showed a saving${claim.notes.map((note) => `. ${note.slice(0, -1)}`).join("")}`
    : `${NO_SAVING}: ${unclaimed[0]?.reason ?? (changes.length > 0 ? "no trial has finished" : "no setting has been tuned yet")}`;
  return { claims, unclaimed, summary };
}

function summarizeTasks(tasks: TrialTask[]): Finding["before"] {
  return {
    medianCost: getMedianCost(tasks),
    tasks: tasks.length,
    failed: tasks.filter(({ failed }) => failed).length,
    from: toIsoString(Math.min(...tasks.map(({ routedAt }) => routedAt))),
    to: toIsoString(Math.max(...tasks.map(({ finishedAt }) => finishedAt))),
  };
}

/** A percentile bootstrap of the share by which the median fell. */
function bootstrapSavingInterval(before: TrialTask[], after: TrialTask[], seed: number): Finding["interval"] {
  const random = createSeededRandom(seed);
  const [a = [], b = []] = [before, after].map((tasks) => tasks.map(({ cost }) => cost));
  const savings = sortAscending(
    Array.from({ length: RESAMPLES }, () => 1 - median(resample(b, random)) / median(resample(a, random))),
  );
  return { low: Number(quantile(savings, 0.025).toFixed(4)), high: Number(quantile(savings, 0.975).toFixed(4)) };
}

function describeTaskMixShift(field: "lane" | "model", before: TrialTask[], after: TrialTask[]): string | false {
  const getShare = (tasks: TrialTask[], name: string) =>
    tasks.filter((task) => task[field] === name).length / tasks.length;
  const moved = [...before, ...after].find(
    (task) => Math.abs(getShare(after, task[field]) - getShare(before, task[field])) > MAX_MIX_SHIFT + 1e-9,
  );
  if (!moved) return false;
  const name = moved[field];
  return `the ${field} ${name} went from ${formatPercent(getShare(before, name))} to ${formatPercent(getShare(after, name))} of tasks`;
}
