import { formatCount, formatInteger, formatLocalTime, formatRatio, formatUsd } from "../../../../proto/format.ts";
import type { Estimate, Route, RouteAnswer } from "../../../../proto/route.ts";
import type { Git, Measured, Task, TaskPage } from "../../../../proto/task.ts";
import { formatModelledCount, formatNameValueLines, formatTable } from "../../output/text.ts";

function formatForecast({ forecast, forecastUsd: usd }: Pick<Task, "forecast" | "forecastUsd">): string | null {
  const dollarRange = usd ? `, ~${formatUsd(usd.p50)} (~${formatUsd(usd.p10)} to ~${formatUsd(usd.p90)})` : "";
  return (
    forecast &&
    `${formatModelledCount(forecast.p50)} (${formatModelledCount(forecast.p10)} to ${formatModelledCount(forecast.p90)})${dollarRange}`
  );
}

const formatMeasuredCost = ({ cost, lowerBound }: Measured) => `${lowerBound ? "at least " : ""}${formatInteger(cost)}`;

export const formatBranchAndCommit = ({ branch, commit }: Git): string =>
  `${branch ?? "no branch"}, ${commit?.slice(0, 10) ?? "no commit"}`;

const getRouteLabel = (route: Route, fromSessionId: string | null) =>
  route === "handoff" && fromSessionId === null ? "fresh start" : route;

export function renderRouteAnswer(answer: RouteAnswer): string {
  const { route, sessionId, estimates, rejected } = answer;
  const buildEstimateRow = (name: string, estimate: Estimate | null) =>
    estimate
      ? [
          [
            name,
            formatModelledCount(estimate.raw),
            estimate.ratio === null ? "-" : formatRatio(estimate.ratio),
            formatInteger(estimate.samples),
            formatModelledCount(estimate.calibrated),
            estimate.lookahead === null ? "-" : formatModelledCount(estimate.lookahead),
            formatForecast(estimate) ?? "-",
          ],
        ]
      : [];
  const sections = [
    formatNameValueLines([
      ["route", getRouteLabel(route, answer.fromSessionId) + (answer.repeated ? " (repeated)" : "")],
      ["reason", answer.reason],
      [
        "session",
        sessionId === null
          ? 'a new one; name it with "reckon start"'
          : route === "append"
            ? sessionId
            : `${sessionId} (new)`,
      ],
      ["note from", answer.fromSessionId],
      ["brief files", answer.briefTemplate.join(", ")],
      ["task", answer.taskId ?? "none (dry run)"],
    ]),
    formatTable(
      ["estimate", ">raw", ">ratio", ">tasks", ">calibrated", ">look-ahead", "forecast: p50 (p10 to p90)"],
      [...buildEstimateRow("append", estimates.append), ...buildEstimateRow("handoff", estimates.handoff)],
    ),
    estimates.handoff.lookahead !== null &&
      "The forecast is for this task alone; the look-ahead adds what its context will cost later ones.",
    rejected.length > 0 &&
      formatTable(
        ["rejected", "why"],
        rejected.map(({ sessionId, why }) => [sessionId, why]),
      ),
  ];
  return sections.filter(Boolean).join("\n\n");
}

export function renderTaskDetails(task: Task): string {
  const { estimate, measured } = task;
  const head = formatNameValueLines([
    ["task", task.id],
    ["state", task.outcome ? `${task.state} (${task.outcome})` : task.state],
    ["why", task.failureReason],
    ["project", `${task.cwd} (${task.agent})`],
    ["lane", task.lane],
    ["label", task.label],
    ["profile", task.profile],
    [
      "meta",
      Object.entries(task.meta)
        .map((entry) => entry.join("="))
        .join(", "),
    ],
    [
      "route",
      task.route &&
        getRouteLabel(task.route, task.fromSessionId) +
          (task.route === task.advisedRoute ? "" : ` (advised: ${task.advisedRoute})`),
    ],
    ["reason", task.reason],
    ["sessions", task.sessions.join(", ")],
    ["note from", task.fromSessionId],
    ["routed", formatLocalTime(task.routedAt)],
    ["git", task.git && formatBranchAndCommit(task.git)],
    ["expires", task.expiresAt && formatLocalTime(task.expiresAt)],
    ["estimate", estimate && `${formatModelledCount(estimate.calibrated)} (raw ${formatModelledCount(estimate.raw)})`],
    [task.forecast ? "forecast" : "was forecast", formatForecast(task) ?? (estimate && formatForecast(estimate))],
    ...task.advice.map(({ message }): [string, string] => ["advice", message]),
    ["ratio", task.ratio !== null && `${formatRatio(task.ratio)} (measured / raw)`],
    [measured ? "no ratio" : "no cost", task.missing],
  ]);
  return measured ? `${head}\n\n${renderMeasurement(measured)}` : head;
}

function renderMeasurement(measured: Measured): string {
  const { input, cacheRead, cacheWrite5m, cacheWrite1h, output } = measured.tokens;
  const writes = `${formatInteger(cacheWrite5m)} written for 5m, ${formatInteger(cacheWrite1h)} for 1h`;
  const price = measured.unpriced
    ? `unpriced (${measured.unpriced.models.join(", ")})`
    : `${formatUsd(measured.usd)} at list price`;
  return formatNameValueLines([
    [
      measured.reported ? "reported cost" : "measured cost",
      `${formatMeasuredCost(measured)} input tokens of ${measured.model}; ${price}`,
    ],
    [
      "tokens",
      `${formatInteger(input)} input, ${formatInteger(cacheRead)} read, ${writes}, ${formatInteger(output)} output`,
    ],
    [
      "work",
      `${formatCount(measured.requests, "request")}, ${formatCount(measured.toolCalls, "tool call")}, ${measured.minutes.toFixed(1)} minutes`,
    ],
    ["context", `${formatInteger(measured.contextStart)} to ${formatInteger(measured.contextEnd)}`],
    ["reads before first edit", formatInteger(measured.looksBeforeFirstEdit)],
    ["files changed", measured.filesChanged.join(", ")],
    ["read twice", measured.filesReadTwice.join(", ")],
    ["read outside the brief", measured.offBriefReads?.join(", ")],
    ["pings", measured.pings > 0 && formatInteger(measured.pings)],
    ["questions", formatInteger(measured.questions)],
  ]);
}

export function renderTaskTable({ tasks, next }: TaskPage): string {
  if (tasks.length === 0) return 'No tasks. "reckon route" opens one.';
  const rows = tasks.map(
    ({ id, routedAt, lane, label, route, fromSessionId, state, outcome, failureReason, estimate, measured, ratio }) => [
      id,
      formatLocalTime(routedAt),
      lane,
      label ?? "-",
      route ? getRouteLabel(route, fromSessionId) : "(meter)",
      outcome && outcome !== "done" ? `${state} (${outcome}${failureReason ? `: ${failureReason}` : ""})` : state,
      estimate ? formatModelledCount(estimate.calibrated) : "-",
      measured ? formatMeasuredCost(measured) + (measured.reported ? " (reported)" : "") : "-",
      ratio === null ? "-" : formatRatio(ratio),
      measured ? formatUsd(measured.usd) : "-",
    ],
  );
  const headings = [
    "task",
    "routed",
    "lane",
    "label",
    "route",
    "state",
    ">estimate",
    ">measured",
    ">ratio",
    ">list price",
  ];
  return formatTable(headings, rows) + (next === null ? "" : `\n\nThere are more: add --cursor ${next}`);
}
