import {
  formatCount,
  formatInteger,
  formatListPrice,
  formatLocalTime,
  formatPercent,
  sanitizeText,
  TOKEN_KINDS,
} from "../../../../proto/format.ts";
import type { Label, Measured, Task } from "../../../../proto/task.ts";
import { formatNameValueLines, formatTable, joinParagraphs } from "../../output/text.ts";
import { formatBranchAndCommit } from "../tasks/render.ts";

const MAX_FILES = 8;

const formatMeterName = ({ id, label }: Task) => (label === null ? id : `${label} (${id})`);

export const formatMeterNames = (meters: Task[]): string => sanitizeText(meters.map(formatMeterName).join(", "));

export function renderMeterHelp(running: Task[]): string {
  return joinParagraphs(
    formatNameValueLines([
      ["start [label]", "measure this session from its next request"],
      ["show", "print the cost so far"],
      ["end", "stop, and print the cost"],
      ["clear", "archive the running meter, and start a new one"],
      ["resume <label>", "start another meter with an existing label"],
      ["stats <label>", "a label's total, over all its meters and agents"],
      ["breakdown [label]", "output tokens by kind, and calls by tool"],
    ]),
    running.length > 0 && `Running: ${formatMeterNames(running)}`,
  );
}

export function renderMeterStartedMessage(task: Task): string {
  const target = task.sessionId
    ? `session ${task.sessionId}, from its next request`
    : `the first session to make a request in ${task.cwd}`;
  return sanitizeText(`Meter ${formatMeterName(task)} is measuring ${target}.`);
}

export function renderMeterCost(task: Task): string {
  const { git, measured, finishedAt } = task;
  return joinParagraphs(
    formatNameValueLines([
      ["meter", formatMeterName(task)],
      [
        "time",
        `${formatLocalTime(task.routedAt)}${finishedAt ? ` to ${formatLocalTime(finishedAt)}` : ", still running"}`,
      ],
      ["project", task.cwd],
      ["git at start", git && formatBranchAndCommit(git)],
      [task.agent, task.sessions.join(", ")],
      ...task.advice.map(({ message }): [string, string] => ["advice", message]),
    ]),
    measured ? renderUsageDetails(measured) : `Nothing measured: ${task.missing}.`,
  );
}

export function renderLabelTotals(ticket: Label): string {
  const rows = ticket.tasks
    .toReversed()
    .map(({ id, routedAt, agent, state, git, measured }) => [
      ...[id, formatLocalTime(routedAt), agent, state, git?.branch ?? "-"],
      ...(measured
        ? [formatInteger(measured.requests), formatInteger(measured.cost), formatListPrice(measured)]
        : ["-", "-", "-"]),
    ]);
  return joinParagraphs(
    sanitizeText(`${ticket.label}: ${formatCount(rows.length, "task")}`),
    formatTable(["task", "started", "agent", "state", "branch", ">requests", ">cost", ">list price"], rows),
    ticket.failures
      .map(({ taskId, outcome, reason }) => sanitizeText(`${taskId} ${outcome}${reason ? `: ${reason}` : ""}`))
      .join("\n"),
    ticket.requests > 0 && renderUsageDetails(ticket),
  );
}

function renderUsageDetails(figures: Label | Measured): string {
  const { cache, filesChanged: files, lowerBound } = figures;
  const overflowSuffix = files.length > MAX_FILES ? `, and ${files.length - MAX_FILES} more` : "";
  return joinParagraphs(
    formatTable(
      ["", ">tokens", ">cost"],
      [
        ...TOKEN_KINDS.map(([kind, name]) => [
          name,
          formatInteger(figures.tokens[kind]),
          formatInteger(figures.costByKind[kind]),
        ]),
        [
          "total",
          formatInteger(TOKEN_KINDS.reduce((sum, [kind]) => sum + figures.tokens[kind], 0)),
          formatInteger(figures.cost),
        ],
      ],
    ),
    formatNameValueLines([
      ["list price", `${lowerBound ? "at least " : ""}${formatListPrice(figures)}`],
      ["cache", `the vendor's cache served ${formatPercent(cache.hitRatio ?? 0)} of the input`],
      [
        "work",
        `${formatCount(figures.turns, "turn")}, ${formatCount(figures.requests, "request")}, ${figures.minutes.toFixed(1)} minutes`,
      ],
      [
        "tools",
        `${formatCount(figures.toolCalls, "call")}, ${formatCount(figures.shellCommands, "shell command")} among them`,
      ],
      [
        "files changed",
        files.length === 0 ? "none" : `${files.length}: ${files.slice(0, MAX_FILES).join(", ")}${overflowSuffix}`,
      ],
    ]),
  );
}
