import { hash } from "node:crypto";
import { formatCount, formatInteger } from "../../proto/format.ts";
import type { Suggestion, SuggestionList } from "../../proto/tuning.ts";
import { mean, median, sum } from "../base/statistics.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { listRecentTrainingSamples } from "../estimation/training-samples.ts";
import type { TaskRecord } from "../model/task-record.ts";
import { computeOptimalCost } from "../replay/replay.ts";
import { convertTasksToEpisodes } from "../replay/task-episodes.ts";
import { getCostWeights } from "../sessions/session-context.ts";
import { getBriefTemplate } from "../settings/brief-template.ts";
import type { ReadContext } from "../store/context.ts";
import { estimateAvoidableCost } from "./avoidable-cost.ts";
import { computeModelledCost } from "./modelled-cost.ts";

const MAX_ANALYZED_TASKS = 200;
const MIN_TASKS = 5;
/** A pattern must occur in at least this many tasks, and this share of them. */
const PATTERN_THRESHOLD = { tasks: 3, share: 0.3 };
const MAX_GUESS_ERROR = 1.5;
const MAX_OPEN = 20;

type Draft = Omit<Suggestion, "id" | "state" | "ceiling"> & { saves: number };
type AvoidableCosts = Map<TaskRecord, ReturnType<typeof estimateAvoidableCost>>;

/** Open suggestions from recent tasks, by descending `ceiling`, then the accepted and dismissed ones. */
export function computeSuggestions(context: EstimationContext): SuggestionList {
  const tasks = listRecentTrainingSamples(context, MAX_ANALYZED_TASKS);
  const avoidableCosts: AvoidableCosts = new Map();
  for (const task of tasks) {
    avoidableCosts.set(task, estimateAvoidableCost(context, task));
  }
  const total = sum(tasks.map(({ measured }) => measured?.cost ?? 0));
  const lanes = groupTasksAboveMinSize(tasks, ({ cwd, lane }) => [cwd, lane]);
  const drafts = [
    ...lanes.flatMap((lane) => [
      ...suggestBriefFiles(context, lane, avoidableCosts),
      ...suggestAnsweringQuestionsInBrief(context, lane),
    ]),
    ...groupTasksAboveMinSize(tasks, ({ cwd }) => [cwd]).flatMap((project) =>
      suggestFewerRereads(project, avoidableCosts),
    ),
    ...suggestGuessSettingUpdates(context, tasks, total),
  ];

  const decided = context.store.tuning.listDecisions();
  const open = drafts
    .map(({ saves, ...draft }): Suggestion => {
      const key = JSON.stringify([draft.kind, draft.cwd, draft.lane, draft.subject]);
      const id = `s${hash("sha256", key, "hex").slice(0, 7)}`;
      return { ...draft, id, state: "open", ceiling: Number(Math.min(1, saves / total).toFixed(4)) };
    })
    // A guess that was accepted can go stale again.
    .filter(
      ({ id, kind }) => !decided.some((item) => item.id === id && (kind !== "guess" || item.state === "dismissed")),
    )
    .filter(({ kind, ceiling }) => ceiling > 0 || kind === "guess")
    .sort((a, b) => b.ceiling - a.ceiling)
    .slice(0, MAX_OPEN);
  return {
    suggestions: [...open, ...decided.filter(({ id }) => !open.some((item) => item.id === id))],
    tasks: tasks.length,
  };
}

function groupTasksAboveMinSize(tasks: TaskRecord[], getKey: (task: TaskRecord) => string[]): TaskRecord[][] {
  const byKey = new Map<string, TaskRecord[]>();
  for (const task of tasks)
    byKey.set(JSON.stringify(getKey(task)), [...(byKey.get(JSON.stringify(getKey(task))) ?? []), task]);
  return [...byKey.values()].filter((group) => group.length >= MIN_TASKS);
}

/** The files that recur across `tasks`, each with the tasks that name it. */
function findRecurringFiles(
  tasks: TaskRecord[],
  listFiles: (task: TaskRecord) => string[] | null | undefined,
): [string, TaskRecord[]][] {
  const byFile = new Map<string, TaskRecord[]>();
  for (const task of tasks)
    for (const file of listFiles(task) ?? []) byFile.set(file, [...(byFile.get(file) ?? []), task]);
  return [...byFile].filter(
    ([, matchingTasks]) =>
      matchingTasks.length >= Math.max(PATTERN_THRESHOLD.tasks, PATTERN_THRESHOLD.share * tasks.length),
  );
}

function suggestBriefFiles({ settings }: ReadContext, tasks: TaskRecord[], avoidableCosts: AvoidableCosts): Draft[] {
  const briefed = tasks.filter(({ brief }) => brief !== null);
  const [first] = briefed;
  if (!first) return [];
  const { cwd, lane } = first;
  const template = getBriefTemplate(settings.briefTemplates, cwd, lane);
  return findRecurringFiles(briefed, ({ measured }) => measured?.offBriefReads)
    .filter(([file]) => !template.includes(file))
    .map(([file, matchingTasks]) => ({
      kind: "brief",
      cwd,
      lane,
      subject: file,
      patch: { briefTemplates: { [cwd]: { [lane]: [file] } } },
      advice: `Add ${file} to the brief template of the lane ${lane}`,
      evidence: `read off-brief in ${matchingTasks.length} of its ${formatCount(briefed.length, "briefed task")}`,
      saves: sum(matchingTasks.map((task) => avoidableCosts.get(task)?.finding.get(file) ?? 0)),
    }));
}

function suggestFewerRereads(tasks: TaskRecord[], avoidableCosts: AvoidableCosts): Draft[] {
  return findRecurringFiles(tasks, ({ measured }) => measured?.filesReadTwice).map(([file, matchingTasks]) => ({
    ...{ kind: "readTwice", cwd: matchingTasks[0]?.cwd ?? null, lane: null, subject: file, patch: null },
    advice: `Split ${file}, or tell the agent to read it once`,
    evidence: `read more than once in ${matchingTasks.length} of this project's ${formatCount(tasks.length, "task")}`,
    saves: sum(matchingTasks.map((task) => avoidableCosts.get(task)?.rereading.get(file) ?? 0)),
  }));
}

function suggestAnsweringQuestionsInBrief(context: ReadContext, tasks: TaskRecord[]): Draft[] {
  const asking = tasks.flatMap(({ measured, observation }) =>
    measured?.questions ? { ...measured, lifetime: observation?.lifetime ?? 0 } : [],
  );
  const [first] = tasks;
  if (!first || asking.length < Math.max(PATTERN_THRESHOLD.tasks, PATTERN_THRESHOLD.share * tasks.length)) return [];
  // At worst each answer comes too late for the cache, and the whole context is written again.
  const saves = sum(
    asking.map((item) =>
      Math.min(
        item.cost,
        item.questions * getCostWeights(context, item.model, item.lifetime).writeWeight * item.contextEnd,
      ),
    ),
  );
  return [
    {
      ...{ kind: "questions", cwd: first.cwd, lane: first.lane, subject: first.lane, patch: null, saves },
      advice: `Answer the usual questions of the lane ${first.lane} in its briefs`,
      evidence: `${formatCount(sum(asking.map(({ questions }) => questions)), "question")} in ${asking.length} of its ${formatCount(tasks.length, "task")}`,
    },
  ];
}

function suggestGuessSettingUpdates(context: EstimationContext, tasks: TaskRecord[], total: number): Draft[] {
  const settings = context.settings;
  const observations = tasks.flatMap(({ observation }) => observation ?? []);
  const measures = [
    ["guessRequests", "requests a task, on average", observations.map(({ shape }) => shape.requests), mean],
    [
      "guessStartTokens",
      "tokens at a session's start, as a median",
      observations.flatMap(({ start }) => start?.tokens ?? []),
      median,
    ],
    ["guessNoteTokens", "tokens a note, as a median", observations.flatMap(({ note }) => note?.tokens ?? []), median],
  ] as const;
  const inaccurate = measures.flatMap(([setting, unit, values, getAverage]) => {
    const value = values.length >= 2 * MIN_TASKS ? Math.max(1, Math.round(getAverage(values))) : settings[setting];
    return value > settings[setting] * MAX_GUESS_ERROR || value < settings[setting] / MAX_GUESS_ERROR
      ? [{ setting, unit, value, count: values.length }]
      : [];
  });
  if (inaccurate.length === 0) return [];
  // A guess setting can only change routes, so the optimal routes bound its saving.
  const episodes = convertTasksToEpisodes(context, tasks);
  const share =
    1 -
    computeOptimalCost(episodes) / computeModelledCost({ episodes, followsHandoffAdvice: false, waits: [] }, settings);
  return inaccurate.map(({ setting, unit, value, count }) => ({
    kind: "guess",
    cwd: null,
    lane: null,
    subject: setting,
    patch: { [setting]: value },
    saves: Math.max(0, share || 0) * total,
    advice: `Set ${setting} to ${value}, which starts the ratio's windows afresh`,
    evidence: `the raw formula guesses ${formatInteger(settings[setting])}; ${formatCount(count, "task")} measured ${formatInteger(value)} ${unit} (the ceiling is all that perfect routes would save)`,
  }));
}
