import { formatCount, formatInteger, formatLocalTime, formatPercent, sanitizeText } from "../../../../proto/format.ts";
import type { Change, ChangeList, Claims, Suggestion, SuggestionList, TuneAnswer } from "../../../../proto/tuning.ts";
import { formatNameValueLines, formatTable, joinParagraphs } from "../../output/text.ts";

const formatChangeState = (state: Change["state"]) => (state === "rolledBack" ? "rolled back" : state);

export function renderRollbackResult({ id, setting, before, after, file, parts }: Change): string {
  if (!parts) return `Rolled back ${id}: ${setting} ${after} -> ${before}.`;
  return [
    `Rolled back ${id} in ${file}:`,
    ...parts.map((part) => `  ${part.key} ${part.after} -> ${part.before ?? "unset"}`),
    "A key that you edited after the change keeps your value.",
  ]
    .map(sanitizeText)
    .join("\n");
}

export function renderTuningReview({ change, reason, dryRun }: TuneAnswer): string {
  if (!change || dryRun) return sanitizeText(reason);
  const { id, setting, before, after, trial } = change;
  return `${sanitizeText(reason)}\nApplied as ${id}: ${setting} ${before} -> ${after}.\nThe next ${trial.needed} measured tasks are its trial.`;
}

function renderAgentChangeTable(changes: Change[]): string | false {
  const rows = changes.flatMap(({ id, at, agent = "", parts = [] }) =>
    parts.map(({ key, before, after, state, modelledGain, sessions }) => [
      ...[id, formatLocalTime(at), agent, key, `${before ?? "unset"} -> ${after}`, formatChangeState(state)],
      `~${formatPercent(modelledGain)}`,
      ...[sessions.control, sessions.treated].map((count) => `${count}/${sessions.needed}`),
    ]),
  );
  const headings = ["change", "made", "agent", "setting", "value", "state", ">modelled gain", ">control", ">treated"];
  return (
    rows.length > 0 &&
    `${formatTable(headings, rows)}\nControl and treated count sessions. "reckon savings" shows the results.`
  );
}

export function renderSettingChanges({ changes, lastReview, nextReviewAt }: ChangeList): string {
  const rows = changes
    .filter(({ agent }) => !agent)
    .map(({ id, at, setting, before, after, state, modelledGain, trial }) => [
      id,
      formatLocalTime(at),
      setting,
      `${before} -> ${after}`,
      formatChangeState(state),
      `~${formatPercent(modelledGain)}`,
      `${trial.measured}/${trial.needed}`,
      trial.medianBefore === null ? "-" : formatInteger(trial.medianBefore),
      trial.medianAfter === null ? "-" : formatInteger(trial.medianAfter),
    ]);
  const headings = [
    "change",
    "made",
    "setting",
    "value",
    "state",
    ">modelled gain",
    ">trial",
    ">median cost before",
    ">after",
  ];
  const reviews = formatNameValueLines([
    ["last review", lastReview ? `${formatLocalTime(lastReview.at)}: ${lastReview.reason}` : "none yet"],
    [
      "next review",
      nextReviewAt ? formatLocalTime(nextReviewAt) : "none: a running daemon plans them, unless autoTune is off",
    ],
  ]);
  return joinParagraphs(
    renderAgentChangeTable(changes),
    rows.length > 0 ? formatTable(headings, rows) : "Tuning has changed nothing.",
    reviews,
  );
}

export function renderSavingClaims({ claims, unclaimed, summary }: Claims): string {
  const findings = [...claims, ...unclaimed].map(({ changeId, setting, statement, notes }) =>
    [`${changeId} (${setting}): ${statement}`, ...notes.map((note) => `  ${note}`)].map(sanitizeText).join("\n"),
  );
  const countLine =
    claims.length > 0
      ? `${claims.length} of ${formatCount(findings.length, "trial")} showed a saving.`
      : sanitizeText(summary);
  return [...findings, countLine].join("\n\n");
}

export function renderSuggestions({ suggestions, tasks }: SuggestionList): string {
  const open = suggestions.filter(({ state }) => state === "open");
  if (open.length === 0) return `Nothing to suggest from ${formatCount(tasks, "measured task")}.`;
  const blocks = open.map(({ id, advice, cwd, evidence, ceiling }) =>
    formatNameValueLines([
      [id, advice],
      ["project", cwd],
      ["evidence", evidence],
      ["ceiling", `~${formatPercent(ceiling)} of the cost of the last ${formatCount(tasks, "task")}`],
    ]),
  );
  return [...blocks, 'Answer with "reckon suggestions accept <id>" or "reckon suggestions dismiss <id>".'].join("\n\n");
}

export function renderSuggestionDecision({ state, advice, patch }: Suggestion): string {
  if (state === "dismissed") return "Dismissed. It will not be suggested again.";
  return sanitizeText(patch ? `Done: ${advice}.` : `Noted. Apply this one manually: ${advice}.`);
}
