import { describeRegimeChange, formatCount, formatLocalTime, sanitizeText } from "../../../../proto/format.ts";
import type { RegimeChange } from "../../../../proto/regime.ts";
import type { Regimes } from "../../../../proto/reports.ts";
import type { ReportHeader } from "../../../../proto/usage.ts";
import type { Block } from "../../output/blocks.ts";

const formatAgentAndProjectSuffix = ({ agent, project }: RegimeChange) =>
  agent || project ? ` (${[agent, project].filter(Boolean).join(" in ")})` : "";

export const formatRegimeChange = (change: RegimeChange) =>
  sanitizeText(`${formatLocalTime(change.at)}  ${describeRegimeChange(change)}${formatAgentAndProjectSuffix(change)}`);

export const formatTimeWindow = ({ since, until }: Pick<ReportHeader, "since" | "until">): string =>
  [since && `from ${formatLocalTime(since)}`, until && `until ${formatLocalTime(until)}`].filter(Boolean).join(" ") ||
  "in all";

export const renderExcludedSourcesNotice = (directories: string[]): string =>
  sanitizeText(`Requests read from ${directories.join(", ")} are left out; "--source all" adds them.`);

/** For a comparison or a projection, which a change inside its window may explain. Empty if there is none. */
export function renderRegimeNotice(
  { regime: { crossed, latest, since, young } }: ReportHeader,
  name = "this window",
): string {
  const [change] = latest;
  return [
    change &&
      `${formatCount(crossed, "change")} of model, CLI or configuration fell in ${name}, the latest at ${formatRegimeChange(change)}.`,
    young &&
      since &&
      `The latest change, at ${formatLocalTime(since)}, is under three days old, so there is too little data to evaluate it.`,
  ]
    .filter(Boolean)
    .join("\n");
}

export function buildRegimeReportBlocks({ changes, current }: Regimes): Block[] {
  return [
    changes.length === 0
      ? "No change of model, CLI or configuration in this window."
      : changes.map(formatRegimeChange).join("\n"),
    {
      headings: ["project", "agent", "model", "CLI", "unchanged since", ""],
      rows: current.map(({ project, agent, model, version, since, young }) => [
        project,
        agent,
        model,
        version ?? "-",
        formatLocalTime(since),
        young ? "under three days old" : "",
      ]),
    },
  ];
}
