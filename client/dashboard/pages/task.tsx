import type { ComponentChildren } from "preact";
import { formatCompact, formatCount, formatInteger, formatRatio, TOKEN_KINDS } from "../../../proto/format.ts";
import type { Task, Measured as TaskMeasurement, TaskRequests } from "../../../proto/task.ts";
import { Chart } from "../components/chart.tsx";
import {
  Cost,
  EmptyState,
  FigureList,
  formatBudget,
  LoadedContent,
  Measured,
  Modelled,
  Price,
  Section,
  Text,
  Time,
} from "../components/elements.tsx";
import type { Series } from "../components/plot-options.ts";
import { Table } from "../components/table.tsx";
import { COST_EXPLANATION, ROUTE_EXPLANATION } from "../components/terms.ts";
import { api } from "../data/connection.ts";
import { useLiveData } from "../data/live.ts";

export function TaskPage({ id }: { id: string }) {
  const live = useLiveData(() => Promise.all([api.task(id), api.requests(id)]));
  return (
    <LoadedContent live={live}>
      {([task, { requests }]) => {
        const { estimate, measured, ratio } = task;
        const isOpen = task.state === "routed" || task.state === "running";
        return (
          <>
            <FigureList
              of={[
                ["Spent", measured ? <Price key="price" of={measured} /> : "none"],
                [
                  "Raw estimate",
                  estimate ? <Modelled key="raw">{formatCompact(estimate.raw)}</Modelled> : "none",
                  "from the formula alone",
                ],
                [
                  "Calibrated estimate",
                  estimate ? <Modelled key="estimate">{formatCompact(estimate.calibrated)}</Modelled> : "none",
                  "corrected by earlier tasks",
                ],
                [
                  isOpen ? "Measured so far" : "Measured cost",
                  measured ? <Cost key="cost" of={measured} /> : "none",
                  "in input tokens",
                ],
                [
                  "Measured / raw estimate",
                  ratio === null ? (
                    !isOpen ? (
                      "none"
                    ) : (
                      "at the finish"
                    )
                  ) : (
                    <Measured key="ratio">{formatRatio(ratio)}</Measured>
                  ),
                ],
              ]}
            />
            <Section title="Route" note={task.route && ROUTE_EXPLANATION}>
              <p>
                <strong>{task.route ? `Routed to ${task.route}` : "A meter"}</strong>
                {task.route !== task.advisedRoute && `, though ${task.advisedRoute} was advised`}
                <br />
                <Text>{task.reason ?? "It was opened with no route."}</Text>
              </p>
            </Section>
            <Section title="Context, request by request">
              {requests.length > 0 ? (
                <RequestContextChart requests={requests} />
              ) : (
                <EmptyState>Nothing is measured: {task.missing}.</EmptyState>
              )}
            </Section>
            <div class="columns">
              <TaskRecordSection task={task} />
              {measured && <TokenTableSection {...measured} />}
            </div>
          </>
        );
      }}
    </LoadedContent>
  );
}

function RequestContextChart({ requests }: TaskRequests) {
  const listContextsByRole = (matchesRole: (role: string) => boolean) =>
    requests.map(({ role, context }) => (matchesRole(role) ? context : null));
  const series: Series[] = [
    { name: "cost of the request", colour: "rest", shape: "bars", values: requests.map(({ cost }) => cost) },
    { name: "context", colour: "measured", shape: "line", values: listContextsByRole((role) => role === "work") },
    {
      name: "context of a note, ping, compaction or subagent",
      colour: "second",
      shape: "rings",
      values: listContextsByRole((role) => role !== "work"),
    },
  ];
  return (
    <Chart
      label={`The context and cost of ${formatCount(requests.length, "request")}`}
      x={{
        name: "request",
        kind: "count",
        values: requests.map((_, index) => index + 1),
        range: [0.5, requests.length + 0.5],
      }}
      y={{ name: "tokens", kind: "linear" }}
      series={series.filter(({ values }) => values.some((value) => value !== null))}
      formatCaption={(index) => {
        const { role = "", context = 0, cost = 0 } = requests[index] ?? {};
        return `Request ${index + 1}, ${role}: context ${formatInteger(context)}, cost ${formatInteger(cost)}`;
      }}
    />
  );
}

function TaskRecordSection({ task }: { task: Task }) {
  const { measured, git } = task;
  const renderOptionalText = (value: string | null | undefined) => value && <Text>{value}</Text>;
  const recordFields: [string, ComponentChildren][] = [
    ["State", task.outcome ? `${task.state} (${task.outcome})` : task.state],
    ["Opened", <Time key="at" at={task.routedAt} />],
    ["Project", renderOptionalText(task.cwd)],
    ["Lane", renderOptionalText(task.lane)],
    ["Label", renderOptionalText(task.label)],
    ["Git", renderOptionalText(git && [git.branch, git.commit?.slice(0, 10)].filter(Boolean).join(", "))],
    ["Budget", formatBudget(task)],
    [
      "Sessions",
      task.sessions.length > 0 &&
        task.sessions.map((id) => (
          <div key={id}>
            <a class="wraps" href={`#/session/${id}`}>
              <Text>{id}</Text>
            </a>
          </div>
        )),
    ],
    [
      "Work",
      measured &&
        `${formatCount(measured.turns, "turn")}, ${formatCount(measured.toolCalls, "tool call")}, ${measured.minutes.toFixed(1)} minutes`,
    ],
    ["Files changed", renderOptionalText(measured?.filesChanged.join(", "))],
    ["Read twice", renderOptionalText(measured?.filesReadTwice.join(", "))],
    ["Advice", renderOptionalText(task.advice.map(({ message }) => message).join("; "))],
  ];
  return (
    <Section title="Record">
      <dl class="facts">
        {recordFields.flatMap(([name, value]) =>
          value ? [<dt key={name}>{name}</dt>, <dd key={`${name} value`}>{value}</dd>] : [],
        )}
      </dl>
    </Section>
  );
}

const TokenTableSection = ({ tokens, costByKind }: TaskMeasurement) => (
  <Section title="Tokens" note={COST_EXPLANATION}>
    <Table
      rows={[...TOKEN_KINDS]}
      columns={{
        Kind: ([, name]) => name,
        ">Tokens": ([kind]) => <Measured>{formatInteger(tokens[kind])}</Measured>,
        ">Cost": ([kind]) => <Measured>{formatInteger(costByKind[kind])}</Measured>,
      }}
    />
  </Section>
);
