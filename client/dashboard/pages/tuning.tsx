import {
  describeRegimeChange,
  formatCompact,
  formatCount,
  formatInteger,
  formatLocalTime,
  formatPercent,
} from "../../../proto/format.ts";
import type { RegimeChange } from "../../../proto/regime.ts";
import type { Task } from "../../../proto/task.ts";
import type { Change, ChangeList, Claims, Finding, SuggestionList } from "../../../proto/tuning.ts";
import { ChangeState, RollBackButton, SavingInterval } from "../components/changes.tsx";
import { Chart, computeLogRange, computeTimeRange } from "../components/chart.tsx";
import { ApiButton } from "../components/controls.tsx";
import {
  Bar,
  EmptyState,
  LoadedContent,
  Measured,
  Modelled,
  Project,
  Section,
  Text,
  Time,
} from "../components/elements.tsx";
import type { ChartMark } from "../components/plot-options.ts";
import { Table } from "../components/table.tsx";
import { COST_EXPLANATION, ROUTE_EXPLANATION } from "../components/terms.ts";
import { api } from "../data/connection.ts";
import { useLiveData } from "../data/live.ts";

export function Tuning() {
  const live = useLiveData(() =>
    Promise.all([
      api.tasks({ kind: "routed", state: "measured", limit: 500 }),
      api.changes(),
      api.claims(),
      api.report("regimes"),
    ]),
  );
  const suggestions = useLiveData(() => api.suggestions(), [], { minIntervalMs: 1000 });
  return (
    <LoadedContent live={live}>
      {([{ tasks }, changes, claims, regimes]) => (
        <>
          <CostPerTaskSection
            tasks={tasks}
            changes={changes.changes.filter(({ agent }) => !agent)}
            regimes={regimes.changes}
            findings={[...claims.claims, ...claims.unclaimed]}
          />
          <ChangesSection {...changes} changes={changes.changes.filter(({ agent }) => !agent)} />
          <ClaimsSection {...claims} />
          <LoadedContent live={suggestions}>{(list) => <SuggestionsSection {...list} />}</LoadedContent>
        </>
      )}
    </LoadedContent>
  );
}

function CostPerTaskSection({
  tasks,
  changes,
  regimes,
  findings,
}: {
  tasks: Task[];
  changes: Change[];
  regimes: RegimeChange[];
  findings: Finding[];
}) {
  const points = tasks
    .flatMap((task) =>
      task.measured?.cost && task.outcome !== "abandoned"
        ? { task, at: Date.parse(task.routedAt), cost: task.measured.cost }
        : [],
    )
    .sort((a, b) => a.at - b.at);
  const [firstPoint] = points;
  if (!firstPoint) {
    return (
      <EmptyState>
        Tuning needs 20 routed, measured tasks, and there are none yet. <code>reckon run "…"</code> routes one.
      </EmptyState>
    );
  }
  const tuningMarks = changes.flatMap(({ id, at, state, stateAt }): ChartMark[] => [
    { at: Date.parse(at), text: id, colour: "good" },
    ...(state === "rolledBack" ? [{ at: Date.parse(stateAt), text: `${id} undone`, colour: "bad" }] : []),
  ]);
  // Settings changes that tuning made already have a mark.
  const visibleRegimes = regimes.filter(
    ({ at, kind }) =>
      Date.parse(at) > firstPoint.at &&
      (kind !== "settings" || !tuningMarks.some((mark) => Math.abs(mark.at - Date.parse(at)) < 5000)),
  );
  const marks = [
    ...tuningMarks,
    ...visibleRegimes.map(({ at, kind }) => ({ at: Date.parse(at), text: kind, colour: "soft" })),
  ];
  const times = points.map(({ at }) => at);
  const listCostsForRoute = (route: Task["route"]) =>
    points.map(({ task, cost }) => (task.route === route ? cost : null));
  return (
    <Section
      title="Cost per task"
      note={`Each week reckon may change one of its own routing settings. Vertical lines mark each change, each rollback, and in grey a change of model, version or configuration (a regime). Horizontal ones are the medians of a trial and its baseline. ${COST_EXPLANATION} ${ROUTE_EXPLANATION}`}
    >
      <Chart
        label={`The measured cost of ${formatCount(points.length, "task")} over time, on a log axis`}
        x={{
          name: "",
          kind: "time",
          values: times,
          range: computeTimeRange([...times, ...marks.map(({ at }) => Math.max(at, firstPoint.at))], 60_000),
        }}
        y={{ name: "measured cost", kind: "log", range: computeLogRange(points.map(({ cost }) => cost)) }}
        series={[
          { name: "append", colour: "measured", shape: "dots", values: listCostsForRoute("append") },
          { name: "handoff", colour: "second", shape: "rings", values: listCostsForRoute("handoff") },
        ]}
        marks={marks}
        levels={findings.flatMap(({ before, after }) =>
          [before, after].map(({ from, to, medianCost }) => ({
            from: Date.parse(from),
            to: Date.parse(to),
            value: medianCost,
          })),
        )}
        formatCaption={(index) =>
          `${points[index]?.task.id}: ${points[index]?.task.measured?.lowerBound ? "≥ " : ""}${formatInteger(points[index]?.cost ?? 0)}`
        }
        getPointHref={(index) => `#/task/${points[index]?.task.id}`}
      />
      {visibleRegimes.length > 0 && (
        <details>
          <summary>{formatCount(visibleRegimes.length, "change")} of regime</summary>
          <Table
            rows={visibleRegimes.slice(0, 50)}
            columns={{
              When: ({ at }) => <Time at={at} />,
              What: (change) => <Text>{describeRegimeChange(change)}</Text>,
            }}
          />
        </details>
      )}
    </Section>
  );
}

function ChangesSection({ changes, lastReview, nextReviewAt }: ChangeList) {
  const nextReviewText = nextReviewAt
    ? `The next review is at ${formatLocalTime(nextReviewAt)}.`
    : "No review is planned.";
  return (
    <Section title="Changes" note={`${nextReviewText}${lastReview ? ` The last one: ${lastReview.reason}.` : ""}`}>
      {changes.length === 0 ? (
        <EmptyState>
          Nothing has been changed. <code>reckon tune --dry-run</code> says what a review would do now.
        </EmptyState>
      ) : (
        <Table
          rows={changes}
          getRowKey={({ id }) => id}
          columns={{
            Change: ({ id, setting, before, after, at }) => (
              <>
                {id}: {setting} {formatInteger(before)} → {formatInteger(after)}
                <small>
                  <Time at={at} />
                </small>
              </>
            ),
            State: ({ state }) => <ChangeState state={state} />,
            Trial: ({ trial: { measured, needed } }) => (
              <>
                <Bar scale={needed} measured={[0, measured]} label={`${measured} of ${needed} tasks`} />
                <small>{`${measured} of ${needed} tasks`}</small>
              </>
            ),
            ">Expected gain": ({ modelledGain }) => <Modelled>{formatPercent(modelledGain)}</Modelled>,
            ">Median cost": ({ trial: { medianBefore, medianAfter } }) => (
              <Measured>{`${formatCompact(medianBefore ?? 0)} → ${medianAfter === null ? "…" : formatCompact(medianAfter)}`}</Measured>
            ),
            ">Undo": (change) => <RollBackButton change={change} />,
          }}
        />
      )}
    </Section>
  );
}

function ClaimsSection({ claims, unclaimed, summary }: Claims) {
  const findings = [...claims, ...unclaimed].sort((a, b) => b.after.to.localeCompare(a.after.to));
  return (
    <Section
      title="Claims"
      note="A trial stops a bad change, but cannot prove a good one. A saving is claimed only where its 95% interval is clear of zero, the tick."
    >
      {findings.length === 0 ? (
        <EmptyState>There is {summary}.</EmptyState>
      ) : (
        <Table
          rows={findings}
          columns={{
            Finding: ({ changeId, statement, notes }) => (
              <>
                <strong>{changeId}:</strong> <Text>{statement}</Text>
                {notes.map((note) => (
                  <small key={note}>
                    <Text>{note}</Text>
                  </small>
                ))}
              </>
            ),
            "Saving, -100% to 100%": ({ interval }) => <SavingInterval {...interval} />,
          }}
        />
      )}
    </Section>
  );
}

function SuggestionsSection({ suggestions, tasks }: SuggestionList) {
  return (
    <Section
      title="Suggestions"
      note="Nothing is applied until you accept it, and then only to reckon's own settings. The ceiling is the most that it could save."
    >
      {suggestions.length === 0 ? (
        <EmptyState>
          Nothing to suggest from {formatCount(tasks, "measured task")}. Habits show after five tasks in a lane.
        </EmptyState>
      ) : (
        <Table
          rows={suggestions}
          getRowKey={({ id }) => id}
          columns={{
            Suggestion: ({ advice, evidence, cwd }) => (
              <>
                <Text>{advice}</Text>
                <small>
                  <Text>{evidence}</Text>{" "}
                  {cwd !== null && (
                    <>
                      · <Project path={cwd} otherPaths={suggestions.map((other) => other.cwd)} />
                    </>
                  )}
                </small>
              </>
            ),
            ">Ceiling": ({ ceiling }) => <Modelled>{formatPercent(ceiling)}</Modelled>,
            ">Answer": ({ id, state, patch }) =>
              state === "open" ? (
                <span key={id} class="buttons">
                  <ApiButton
                    sendRequest={() => api.accept(id)}
                    confirmationText={patch ? `Change the settings?\n\n${JSON.stringify(patch)}` : undefined}
                  >
                    Accept
                  </ApiButton>{" "}
                  <ApiButton sendRequest={() => api.dismiss(id)}>Dismiss</ApiButton>
                </span>
              ) : state === "dismissed" ? (
                <span class="buttons">
                  dismissed <ApiButton sendRequest={() => api.accept(id)}>Accept after all</ApiButton>
                </span>
              ) : patch ? (
                "applied"
              ) : (
                "yours to do"
              ),
          }}
        />
      )}
    </Section>
  );
}
