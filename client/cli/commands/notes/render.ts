import { formatCount, formatInteger, formatPercent, sanitizeText } from "../../../../proto/format.ts";
import type { NotesScore, SuggestedNotes } from "../../../../proto/notes.ts";
import type { Fit } from "../../../../proto/reports.ts";
import { formatModelledCount, formatTable, joinParagraphs } from "../../output/text.ts";
import { renderNoRequestsMessage } from "../reports/render-usage.ts";

interface NoteMap {
  sections: { title: string; level: number; from: number; to: number; tokens: number }[];
  tokens: number;
  fit: Fit;
}

const describeCharsPerToken = ({ charsPerToken, fitted }: Fit) =>
  `${charsPerToken.toFixed(1)} characters a token, ${fitted ? "fitted" : "a default"}`;

/** No column padding: an agent pays for every character. */
export function renderSectionList({ sections, tokens, fit }: NoteMap): string {
  const lines = sections.map(
    ({ title, level, from, to, tokens }) =>
      `${from}-${to} ${formatModelledCount(tokens)} ${`${"#".repeat(level)} ${title}`.trim()}`,
  );
  return [`${formatModelledCount(tokens)} tokens (${describeCharsPerToken(fit)})`, ...lines]
    .map(sanitizeText)
    .join("\n");
}

export function renderSuggestedNotes({ notes, searched, fit }: SuggestedNotes): string {
  if (notes.length === 0) return `None of ${formatCount(searched, "note")} matches.`;
  const rows = notes.map(({ path, score, tokens }) => [score.toFixed(1), formatModelledCount(tokens), path]);
  return joinParagraphs(
    formatTable([">score", ">tokens", "note"], rows),
    `Of ${formatCount(searched, "note")}; ${describeCharsPerToken(fit)}.`,
  );
}

export function renderNotesScore(score: NotesScore): string {
  const { total, measured, modelled } = score;
  if (total.requests === 0) return renderNoRequestsMessage(score);
  if (measured.whole.reads + measured.sectioned.reads === 0)
    return "No agent has read a note in these directories. A relative one is looked for in each session's project.";
  const { prompts, hits, hitRate, unscored } = measured;
  const rows = (["whole", "sectioned"] as const).map((kind) => [
    ...[kind, formatInteger(measured[kind].reads), formatInteger(measured[kind].resultBytes)],
    ...[formatModelledCount(modelled[kind].cost), `~${formatPercent(modelled[kind].share ?? 0)}`],
  ]);
  return joinParagraphs(
    hitRate === null
      ? "MEASURED: no prompt led an agent to open one of these notes that it did not have, so there is no hit rate."
      : `MEASURED: of ${formatCount(prompts, "prompt")} after which the agent opened a new note, ${formatInteger(hits)} had it among the suggestions: ${formatPercent(hitRate)}.`,
    unscored > 0 &&
      `${formatCount(unscored, "more turn")} could not be scored: it had no typed prompt, or its transcript or note is gone.`,
    formatTable(["read", ">times", ">bytes", ">cost", ">share"], rows),
    `MODELLED: writing notes to the cache and reading them again was ~${formatPercent(modelled.notes.share ?? 0)} of the cost.`,
  );
}
