import { DAY } from "../../../proto/duration.ts";
import {
  formatCompact,
  formatCount,
  formatInteger,
  formatPercent,
  formatSetPriceHint,
  formatUsd,
  getPricedUsd,
} from "../../../proto/format.ts";
import type { Usage, UsageReport } from "../../../proto/usage.ts";
import { addDays, getDayStart } from "../data/dates.ts";
import type { Parameters } from "../data/location.ts";
import { buildHref } from "../data/location.ts";
import { Chart, computeTimeRange } from "./chart.tsx";
import { Bar, formatPrice, Price, Project, shortenPath, shortenSessionId, Text, Time } from "./elements.tsx";
import { Table } from "./table.tsx";

export type Group = NonNullable<UsageReport["groups"]>[number];

export const GROUP_NAMES = {
  project: "Project",
  session: "Session",
  agent: "Agent",
  model: "Model",
  branch: "Branch",
  pr: "Pull request",
  label: "Label",
  machine: "Machine",
  user: "User",
};
export type GroupKey = keyof typeof GROUP_NAMES;

const STACK_COLOURS = ["series1", "series2", "series3", "series4"];

function formatGroupName(by: GroupKey, key: string | null, groups: Group[]): string {
  if (key === null) return `no ${GROUP_NAMES[by].toLowerCase()}`;
  if (by === "session") return shortenSessionId(key);
  return by === "project"
    ? shortenPath(
        key,
        groups.map((group) => group.key),
      )
    : key;
}

interface SpendChartProps {
  period: "day" | "week";
  /** Grouped by `period` and then by `by`. */
  cells: Group[];
  by: GroupKey;
  /** Sorted by cost, descending. */
  groups: Group[];
  /** The current view's parameters, to which a bar's link adds a filter. */
  parameters: Parameters;
}

/** Dollars by day or week, split between the most expensive groups. */
export function SpendChart({ period, cells, by, groups, parameters }: SpendChartProps) {
  const days = period === "day" ? 1 : 7;
  const cellsByDate = Map.groupBy(cells, ({ key }) => key ?? "");
  const [firstDate = "", lastDate = ""] = [cells[0]?.key ?? "", cells.at(-1)?.key ?? ""];
  const dates: string[] = [];
  // Empty periods are included, as is one at the start, since the gap between two bars sets their width.
  for (let date = addDays(firstDate, -days); date <= lastDate; date = addDays(date, days)) dates.push(date);
  const times = dates.map((date) => getDayStart(date).getTime());
  const keys = groups.slice(0, STACK_COLOURS.length).map(({ key }) => key);
  const sumUsdByDate = (includesKey: (key: string | null) => boolean) =>
    dates.map((date) =>
      (cellsByDate.get(date) ?? []).reduce(
        (sum, cell) => sum + (includesKey(cell.secondKey ?? null) ? getPricedUsd(cell) : 0),
        0,
      ),
    );
  const stack = keys.map((key, level) => ({
    name: formatGroupName(by, key, groups),
    colour: STACK_COLOURS[level] ?? "rest",
    values: sumUsdByDate((other) => keys.slice(0, level + 1).includes(other)),
  }));
  const totals = sumUsdByDate(() => true);
  if (groups.length > keys.length) stack.push({ name: "the rest", colour: "rest", values: totals });

  function formatCaption(index: number): string {
    const date = dates[index] ?? "";
    const dateCells = cellsByDate.get(date);
    if (!dateCells) return "";
    const requests = dateCells.reduce((sum, cell) => sum + cell.requests, 0);
    const prefix = dateCells.some(({ lowerBound }) => lowerBound) ? "≥ " : "";
    const suffix = dateCells.some(({ unpriced }) => unpriced) ? " + unpriced" : "";
    return `${period === "week" ? "Week of " : ""}${date}: ${prefix}${formatUsd(totals[index] ?? 0)}${suffix} in ${formatCount(requests, "request")}`;
  }

  function buildBarHref(index: number): string {
    const date = dates[index] ?? "";
    // A week at the edge of the view holds only the days that are in it.
    const [since, until] = [
      [date, parameters.since ?? date].sort()[1],
      [addDays(date, days), parameters.until ?? "9"].sort()[0],
    ];
    return buildHref("explore", { ...parameters, since, until, period: "day", by: period === "day" ? "session" : by });
  }

  return (
    <Chart
      label={`Dollars by ${period}, from ${firstDate} to ${lastDate}`}
      x={{
        name: "",
        kind: "date",
        values: times,
        range: computeTimeRange(times.slice(1), (times.length < 6 ? 1.6 : 0.6) * days * DAY),
      }}
      y={{ name: "", kind: "dollars" }}
      series={stack.map((layer) => ({ ...layer, shape: "bars" }))}
      formatCaption={formatCaption}
      getPointHref={buildBarHref}
    />
  );
}

interface GroupTableProps {
  by: GroupKey;
  groups: Group[];
  total: Usage;
  rowCount: number;
  /** The current view's parameters, to which a row's link adds a filter. */
  parameters: Parameters;
}

/** Following the link replaces the row that has the keyboard focus. */
const focusEnclosingSection = ({ currentTarget }: { currentTarget: HTMLElement }) =>
  currentTarget.closest("section")?.focus({ preventScroll: true });

/** A session's row links to its page. Any other row links to the sessions of its group. */
export function GroupTable({ by, groups, total, rowCount, parameters }: GroupTableProps) {
  const computeSpendShare = (group: Group) =>
    getPricedUsd(total) > 0 ? getPricedUsd(group) / getPricedUsd(total) : group.cost / (total.cost || 1);
  const projects = groups.map(({ project }) => project);
  const buildRowHref = (key: string) =>
    by === "session" ? `#/session/${key}` : buildHref("explore", { ...parameters, [by]: key, by: "session", rows: "" });
  return (
    <Table
      key={JSON.stringify([by, parameters])}
      rows={groups.slice(0, rowCount)}
      getRowKey={({ key }) => `${key}`}
      columns={{
        [GROUP_NAMES[by]]: ({ key, project, lastActiveAt }) => {
          const name = <Text>{formatGroupName(by, key, groups)}</Text>;
          if (key === null) return <em>{name}</em>;
          // A session's detail is only on its own machine.
          if (by === "session" && parameters.scope === "team") return name;
          return (
            <>
              <a class="wraps" href={buildRowHref(key)} title={key} onClick={focusEnclosingSection}>
                {name}
              </a>
              {lastActiveAt && (
                <small>
                  <Project path={project ?? null} otherPaths={projects} /> · <Time at={lastActiveAt} />
                </small>
              )}
            </>
          );
        },
        ">Spent": (group) => <Price of={group} />,
        ">Requests": ({ requests }) => formatInteger(requests),
        ">Tokens": ({ tokens }) => formatCompact(Object.values(tokens).reduce((sum, count) => sum + count)),
        Share: (group) => (
          <div class="share">
            <Bar scale={1} measured={[0, computeSpendShare(group)]} label={formatPrice(group)} />
            <span>{formatPercent(computeSpendShare(group))}</span>
          </div>
        ),
      }}
    />
  );
}

/** Notes on a total: lower bounds, unpriced models, and models that are not billed by token. */
export const UsageCaveats = ({ of: { lowerBound, unpriced, notBilledByToken = [] } }: { of: Usage }) => (
  <p class="note">
    Dollars are the vendors' list prices. {lowerBound && "≥ marks a total whose transcripts lack some usage. "}
    {unpriced && (
      <Text>{`No price is known for ${unpriced.models.join(", ")}, so the bars leave that out. ${formatSetPriceHint(unpriced.models)} `}</Text>
    )}
    {notBilledByToken.map(({ model, billing }) => (
      <Text
        key={model}
      >{`${model} is ${billing === "local" ? "local, and counts as $0" : "paid by subscription"}. `}</Text>
    ))}
  </p>
);
