import { AGENT_NAMES } from "../../../proto/constants.ts";
import {
  describeToolCall,
  formatCompact,
  formatCount,
  formatInteger,
  formatLocalTime,
  formatUsd,
  getPricedUsd,
} from "../../../proto/format.ts";
import type { SessionReport } from "../../../proto/session-report.ts";
import { Chart } from "../components/chart.tsx";
import {
  FigureList,
  formatPrice,
  LoadedContent,
  Measured,
  Modelled,
  Price,
  Section,
  Text,
  Time,
} from "../components/elements.tsx";
import type { ChartProps, Series } from "../components/plot-options.ts";
import { UsageCaveats } from "../components/spend.tsx";
import { Table } from "../components/table.tsx";
import { api } from "../data/connection.ts";
import { useLiveData } from "../data/live.ts";
import type { PageLocation } from "../data/location.ts";
import { buildHref } from "../data/location.ts";

const MAX_SUBAGENT_ROWS = 10;

export function SessionPage({ id }: PageLocation) {
  const live = useLiveData(() => api.sessionReport(id), [id], { minIntervalMs: 2000 });
  return <LoadedContent live={live}>{(report) => <SessionReportView {...report} />}</LoadedContent>;
}

function SessionReportView(report: SessionReport) {
  const { session, usage, project, pullRequests, startedAt, driver, advice, timeline, compactions, cacheMisses } =
    report;
  const filters = [...(project ? [["project", project]] : []), ...pullRequests.map((name) => ["pr", name])];
  return (
    <>
      <p class="note">
        <Text>{`${AGENT_NAMES[session.agent]}, ${session.model ?? "no model"}`}</Text> · <Time at={startedAt} /> to{" "}
        <Time at={session.lastActiveAt} />
        {filters.map(([key = "", value = ""]) => (
          <span key={value}>
            {" · "}
            <a class="wraps" href={buildHref("explore", { [key]: value, by: "session" })}>
              <Text>{value}</Text>
            </a>
          </span>
        ))}
      </p>
      <FigureList
        of={[
          ["Spent", <Price key="price" of={usage} />, `in ${formatCount(usage.requests, "request")}`],
          [
            "Largest context",
            <Measured key="context">{formatCompact(Math.max(0, ...timeline.map(({ context }) => context)))}</Measured>,
            "tokens that one request read",
          ],
          [
            "Compactions",
            <Measured key="compactions">{compactions.length}</Measured>,
            "each replaces the context with a summary",
          ],
          [
            "Cache misses",
            <Measured key="misses">{cacheMisses.length}</Measured>,
            `${formatUsd(cacheMisses.reduce((sum, { usd }) => sum + usd, 0))} extra to send the context again`,
          ],
        ]}
      />
      <UsageCaveats of={usage} />
      <Section title="What drove the cost">
        <div class="card">
          <p>
            <Text>{driver}</Text>
            {advice && (
              <small>
                <Text>{advice}</Text>
              </small>
            )}
          </p>
          {advice?.includes("reckon optimize") && <a href="#/optimize">Open Optimize</a>}
        </div>
      </Section>
      {timeline.length > 0 && <TimelineCharts {...report} />}
      <TopCostTables {...report} />
    </>
  );
}

function TimelineCharts(report: SessionReport) {
  const { timeline, compactions, cacheMisses, subagents, modelled } = report;
  let requestCount = 0;
  const requestNumbers = timeline.map(({ requests }) => {
    requestCount += requests;
    return requestCount;
  });
  const { trailingSubagents, requestUsd } = splitTrailingSubagents(report);
  /** The first point at or after each time, or else the last. Times from the first trailing subagent on have none. */
  const findPointIndexes = (times: string[]) =>
    times.flatMap((time) => {
      const index = timeline.findIndex(({ at }) => at >= time);
      if (index >= 0) return index;
      return trailingSubagents.some(({ startedAt }) => startedAt <= time) ? [] : timeline.length - 1;
    });
  const missIndexes = findPointIndexes(cacheMisses.map(({ at }) => at));
  const compactionIndexes = findPointIndexes(compactions.map(({ at }) => at));
  const markers = [
    { name: "cache miss", colour: "bad", indexes: missIndexes },
    { name: "subagent", colour: "series2", indexes: findPointIndexes(subagents.map(({ startedAt }) => startedAt)) },
    { name: "large tool result", colour: "series3", indexes: findPointIndexes(modelled.results.map(({ at }) => at)) },
  ].filter(({ indexes }) => indexes.length > 0);
  const marks = compactionIndexes.map((index) => ({
    at: requestNumbers[index] ?? 0,
    text: "compaction",
    colour: "soft",
  }));

  const trailingUsd = trailingSubagents.map(({ usage }) => getPricedUsd(usage));
  const trailingZeros = trailingUsd.map(() => 0);
  // Each layer of a stack holds the sum so far.
  const costSeries: Series[] = [
    {
      name: "cost",
      colour: "measured",
      shape: "bars",
      values: [...requestUsd.map((usd, index) => (missIndexes.includes(index) ? 0 : usd)), ...trailingZeros],
    },
  ];
  if (missIndexes.length > 0)
    costSeries.push({
      name: "with a cache miss",
      colour: "bad",
      shape: "bars",
      values: [...requestUsd, ...trailingZeros],
    });
  if (trailingSubagents.length > 0)
    costSeries.push({
      name: "a subagent after the last request",
      colour: "series2",
      shape: "bars",
      values: [...requestUsd, ...trailingUsd],
    });

  function formatCaption(index: number): string {
    const point = timeline[index];
    if (!point) {
      const subagent = trailingSubagents[index - timeline.length];
      return subagent
        ? `Subagent, ${formatLocalTime(subagent.startedAt)}: ${formatPrice(subagent.usage)} in ${formatCount(subagent.usage.requests, "request")}`
        : "";
    }
    const events = [...markers, { name: "compaction", indexes: compactionIndexes }]
      .filter(({ indexes }) => indexes.includes(index))
      .map(({ name }) => `, ${name}`);
    return `Request ${requestNumbers[index]}, ${formatLocalTime(point.at)}: context ${formatCompact(point.context)}, ${formatUsd(requestUsd[index] ?? 0)}${events.join("")}`;
  }

  return (
    <>
      <Section title="Context, request by request" note="Each request pays to read all of the conversation so far.">
        <Chart
          marks={marks}
          formatCaption={formatCaption}
          label={`The context of ${formatCount(requestCount, "request")}`}
          x={buildRequestAxis(requestNumbers)}
          y={{ name: "", kind: "linear" }}
          series={[
            {
              name: "context, in tokens",
              colour: "measured",
              shape: "line",
              values: timeline.map(({ context }) => context),
            },
            ...markers.map(({ name, colour, indexes }) => ({
              ...{ name, colour, shape: indexes === missIndexes ? ("dots" as const) : ("rings" as const) },
              values: timeline.map(({ context }, index) => (indexes.includes(index) ? context : null)),
            })),
          ]}
        />
      </Section>
      <Section
        title="Cost, request by request"
        note="A cache miss sends the context again at the full price, usually after a pause. Subagents' costs are included."
      >
        <Chart
          marks={marks}
          formatCaption={formatCaption}
          label={`The cost of ${formatCount(requestCount, "request")}`}
          x={buildRequestAxis([...requestNumbers, ...trailingUsd.map((_, index) => requestCount + index + 1)])}
          y={{ name: "", kind: "dollars" }}
          series={costSeries}
        />
      </Section>
    </>
  );
}

const buildRequestAxis = (values: number[]): ChartProps["x"] => ({
  name: "request",
  kind: "count",
  values,
  range: [0.5, (values.at(-1) ?? 0) + 0.5],
});

/** The report's last point includes the cost of every subagent that started after it. `requestUsd` excludes that. */
function splitTrailingSubagents({ timeline, subagents }: SessionReport) {
  const lastPoint = timeline.at(-1);
  // A point of several requests has the time of its first, so the time of the last request is unknown.
  const trailingSubagents = subagents
    .filter(({ startedAt }) => lastPoint?.requests === 1 && startedAt > lastPoint.at)
    .sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  const trailingUsd = trailingSubagents.reduce((sum, { usage }) => sum + getPricedUsd(usage), 0);
  const requestUsd = timeline.map((point) => Math.max(0, point.usd - (point === lastPoint ? trailingUsd : 0)));
  return { trailingSubagents, requestUsd };
}

const TopCostTables = ({ turns, subagents, modelled: { results } }: SessionReport) => (
  <div class="columns">
    {turns.length > 0 && (
      <Section title="The most expensive prompts" note="Each with all the requests that it caused.">
        <Table
          rows={turns}
          columns={{
            Sent: ({ at }) => <Time at={at} />,
            ">Requests": ({ usage }) => formatInteger(usage.requests),
            ">Spent": ({ usage }) => <Price of={usage} />,
          }}
        />
      </Section>
    )}
    {results.length > 0 && (
      <Section
        title="The most expensive tool results"
        note="The cost of reading each one again on every later request."
      >
        <Table
          rows={results}
          columns={{
            Call: (result) => <Text>{describeToolCall(result)}</Text>,
            ">Rereads": ({ rereads }) => formatInteger(rereads),
            ">Cost": ({ usd, cost }) => <Modelled>{usd === null ? formatCompact(cost) : formatUsd(usd)}</Modelled>,
          }}
        />
      </Section>
    )}
    {subagents.length > 0 && (
      <Section title="The most expensive subagents" note={`Of ${subagents.length}. Each has a context of its own.`}>
        <Table
          rows={subagents.slice(0, MAX_SUBAGENT_ROWS)}
          columns={{
            Started: ({ startedAt }) => <Time at={startedAt} />,
            Model: ({ model }) => model && <Text>{model}</Text>,
            ">Spent": ({ usage }) => <Price of={usage} />,
          }}
        />
      </Section>
    )}
  </div>
);
