import type { Backtest } from "../../../proto/backtest.ts";
import type { Calibration } from "../../../proto/calibration.ts";
import { AGENT_NAMES } from "../../../proto/constants.ts";
import {
  formatCompact,
  formatCount,
  formatInteger,
  formatPercent,
  formatRatio,
  formatUsd,
  getRoutingPolicyLabel,
} from "../../../proto/format.ts";
import type { Task } from "../../../proto/task.ts";
import { Chart, computeLogRange } from "../components/chart.tsx";
import { SelectField } from "../components/controls.tsx";
import {
  Cost,
  EmptyState,
  FigureList,
  LoadedContent,
  Measured,
  Modelled,
  Section,
  TaskLink,
  Text,
} from "../components/elements.tsx";
import { Table } from "../components/table.tsx";
import { COST_EXPLANATION, ROUTE_EXPLANATION } from "../components/terms.ts";
import { api } from "../data/connection.ts";
import { useLiveData } from "../data/live.ts";
import type { PageLocation, Parameters } from "../data/location.ts";
import { buildCurrentViewHref, setUrlParameters } from "../data/location.ts";

const renderErrorFactor = (value: number | null) =>
  value === null ? "none yet" : <Measured>{formatRatio(value)}</Measured>;

const MAX_ERROR_ROWS = 10;
const POLICY_EXPLANATIONS: Partial<Record<Backtest["modelled"]["policies"][number]["policy"], string>> = {
  raw: "the route with the lower raw estimate",
  ratio: "the route with the lower calibrated estimate",
  lookahead: "also counts what the route costs later tasks",
  hindsight: "a lower bound: it knows every later prompt",
};

export function Estimates({ parameters }: PageLocation) {
  const live = useLiveData(
    () => Promise.all([api.calibration(), api.tasks({ kind: "routed", state: "measured", limit: 500 })]),
    [],
    { minIntervalMs: 2000 },
  );
  return (
    <>
      <LoadedContent live={live}>
        {([calibration, { tasks }]) => {
          const { accuracy } = calibration;
          if (!accuracy)
            return (
              <EmptyState>
                No routed task has been measured yet. <code>reckon run "…"</code> routes one.
              </EmptyState>
            );
          return (
            <>
              <Section
                title="Typical error"
                note={`Half of the last ${formatCount(accuracy.tasks, "task")} were off by less than this factor.`}
              >
                <AccuracyFigures {...accuracy} />
              </Section>
              <EstimateScatterSection tasks={tasks} parameters={parameters} />
              <CalibrationWindowsSection {...calibration} />
            </>
          );
        }}
      </LoadedContent>
      <Section
        title="Routing policies"
        note="Your past prompts, replayed under each rule for when to start a fresh session. The cheapest is first."
      >
        {parameters.replay ? (
          <PolicyBacktest />
        ) : (
          <a class="button" href={buildCurrentViewHref({ replay: "1" })}>
            Replay my history
          </a>
        )}
      </Section>
    </>
  );
}

const AccuracyFigures = ({
  raw,
  calibrated,
  forecast,
  rangeHeld,
}: Record<"raw" | "calibrated" | "forecast" | "rangeHeld", number | null>) => (
  <FigureList
    of={[
      ["Raw formula", renderErrorFactor(raw), "from the task's size alone"],
      ["Calibrated", renderErrorFactor(calibrated), "corrected by earlier tasks"],
      ["Forecast", renderErrorFactor(forecast), "the median of similar work"],
      [
        "Within the forecast's range",
        rangeHeld === null ? "none yet" : <Measured key="held">{formatPercent(rangeHeld)}</Measured>,
        "80% should be",
      ],
    ]}
  />
);

function PolicyBacktest() {
  const renderBacktest = ({ turns, measured, modelled }: Backtest) =>
    turns === 0 ? (
      <EmptyState>There are no prompts to replay.</EmptyState>
    ) : (
      <>
        <Table
          rows={modelled.policies.toSorted((a, b) => a.cost - b.cost)}
          columns={{
            Policy: ({ policy }) => (
              <>
                {getRoutingPolicyLabel(policy, modelled.threshold)}
                {POLICY_EXPLANATIONS[policy] && <small>{POLICY_EXPLANATIONS[policy]}</small>}
              </>
            ),
            ">Cost": ({ usd }) => usd !== null && <Modelled>{formatUsd(usd)}</Modelled>,
            ">Over the best in hindsight": ({ overHindsight }) => <Modelled>{formatPercent(overHindsight)}</Modelled>,
            ">Fresh starts": ({ handoffs }) => handoffs !== null && formatInteger(handoffs),
          }}
        />
        <p class="note">{modelled.caveat}</p>
        {measured && (
          <>
            <h3>Typical error in the replay</h3>
            <p class="note">Half of {formatCount(measured.turns, "past prompt")} were estimated within this factor.</p>
            <AccuracyFigures
              raw={measured.typicalError.raw}
              calibrated={measured.typicalError.ratio}
              forecast={measured.typicalError.p50}
              rangeHeld={measured.rangeHeld}
            />
          </>
        )}
      </>
    );
  return (
    <LoadedContent live={useLiveData(() => api.backtest(), [], { minIntervalMs: 300_000 })}>
      {renderBacktest}
    </LoadedContent>
  );
}

function EstimateScatterSection({ tasks, parameters }: { tasks: Task[]; parameters: Parameters }) {
  const { lane = "" } = parameters;
  const kind = (["raw", "forecast"] as const).find((name) => name === parameters.estimate) ?? "calibrated";
  const lanes = [...new Set(tasks.map((task) => task.lane))].sort();
  const points = tasks
    .flatMap((task) => {
      const estimate = kind === "forecast" ? task.estimate?.forecast?.p50 : task.estimate?.[kind];
      const cost = task.measured?.cost;
      return estimate && cost && task.outcome !== "abandoned" && (lane === "" || task.lane === lane)
        ? { task, estimate, cost }
        : [];
    })
    .sort((a, b) => a.estimate - b.estimate);
  const range = computeLogRange(points.flatMap(({ estimate, cost }) => [estimate, cost]));
  // The two extra points draw the diagonal.
  const paddedPoints = [null, ...points, null];
  const listCostsForRoute = (route: Task["route"]) =>
    paddedPoints.map((point) => (point?.task.route === route ? point.cost : null));
  return (
    <Section
      title="Estimate against measured cost"
      note={`One point for each task. Above the line, it cost more than its estimate. A lane is a kind of task, as you named it. ${COST_EXPLANATION} ${ROUTE_EXPLANATION}`}
    >
      <p class="controls">
        <SelectField
          name="Lane"
          value={lane}
          onChange={(lane) => setUrlParameters({ lane })}
          options={[["", "All lanes"], ...lanes.map((lane): [string, string] => [lane, lane])]}
        />
        <SelectField
          name="Estimate"
          value={kind}
          onChange={(estimate) => setUrlParameters({ estimate })}
          options={[
            ["calibrated", "Calibrated"],
            ["raw", "Raw formula"],
            ["forecast", "Forecast"],
          ]}
        />
      </p>
      {points.length === 0 ? (
        <EmptyState>No task here had such an estimate. Forecasts begin once 20 tasks or turns are known.</EmptyState>
      ) : (
        <Chart
          label={`Estimate against measured cost for ${formatCount(points.length, "task")}, on log axes`}
          x={{
            name: "estimate (modelled)",
            kind: "log",
            range,
            values: [range[0], ...points.map(({ estimate }) => estimate), range[1]],
          }}
          y={{ name: "measured cost", kind: "log", range }}
          series={[
            { name: "append", colour: "measured", shape: "dots", values: listCostsForRoute("append") },
            { name: "handoff", colour: "second", shape: "rings", values: listCostsForRoute("handoff") },
            {
              name: "a perfect estimate",
              colour: "modelled",
              shape: "dashes",
              values: [range[0], ...points.map(() => null), range[1]],
            },
          ]}
          formatCaption={(index) => {
            const point = paddedPoints[index];
            return point
              ? `${point.task.id}, ${point.task.lane}: estimated ~${formatCompact(point.estimate)}, measured ${point.task.measured?.lowerBound ? "≥ " : ""}${formatInteger(point.cost)}`
              : "";
          }}
          getPointHref={(index) => (paddedPoints[index] ? `#/task/${paddedPoints[index].task.id}` : undefined)}
        />
      )}
      <h3>The worst misses</h3>
      <Table
        key={`${lane} ${kind}`}
        rows={points
          .toSorted((a, b) => computeAbsoluteLogError(b) - computeAbsoluteLogError(a))
          .slice(0, MAX_ERROR_ROWS)}
        getRowKey={({ task }) => task.id}
        columns={{
          Task: ({ task }) => (
            <>
              <TaskLink task={task} />
              <small>
                <Text>{task.lane}</Text>
              </small>
            </>
          ),
          ">Estimate": ({ estimate }) => <Modelled>{formatCompact(estimate)}</Modelled>,
          ">Measured": ({ task }) => task.measured && <Cost of={task.measured} />,
          ">Measured / estimate": ({ estimate, cost }) => formatRatio(cost / estimate),
        }}
      />
    </Section>
  );
}

const computeAbsoluteLogError = ({ estimate, cost }: { estimate: number; cost: number }) =>
  Math.abs(Math.log(cost / estimate));

/** The position of a ratio on a log scale from 1/16 to 16. */
const computeRatioCssOffset = (ratio: number) => `${50 + 12.5 * Math.max(-4, Math.min(4, Math.log2(ratio)))}%`;

function CalibrationWindowsSection({ windows, windowTasks, neededTasks }: Calibration) {
  return (
    <Section
      title="Calibration windows"
      note={`Measured cost over the raw estimate, for the last ${windowTasks} tasks. From ${neededTasks} tasks on, their median scales the next estimate.`}
    >
      <Table
        rows={windows}
        columns={{
          Lane: ({ lane, agent, route }) => (
            <>
              {lane === null ? <em>all lanes</em> : <Text>{lane}</Text>}
              <small>{`${AGENT_NAMES[agent]}, ${route}`}</small>
            </>
          ),
          ">Tasks": ({ ratios }) => ratios.length,
          "x1/16 to x16": ({ ratios }) => (
            <div class="bar strip" role="img" aria-label={ratios.map(formatRatio).join(", ")}>
              <b style={{ left: "50%" }} />
              {ratios.map((ratio, index) => (
                <i key={index} style={{ left: computeRatioCssOffset(ratio) }} title={formatRatio(ratio)} />
              ))}
            </div>
          ),
          ">Ratio": ({ ratio, ratios }) =>
            ratio === null ? `needs ${neededTasks - ratios.length} more` : <Measured>{formatRatio(ratio)}</Measured>,
        }}
      />
    </Section>
  );
}
