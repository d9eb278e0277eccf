import { formatCompact, formatCount, formatCountdown, formatInteger, formatUsd } from "../../../proto/format.ts";
import type { Session } from "../../../proto/session.ts";
import type { Settings } from "../../../proto/settings.ts";
import type { Task } from "../../../proto/task.ts";
import {
  Bar,
  Cost,
  EmptyState,
  formatBudget,
  LoadedContent,
  Measured,
  Modelled,
  Price,
  Project,
  Section,
  shortenSessionId,
  TaskLink,
  Text,
  Time,
} from "../components/elements.tsx";
import { Table } from "../components/table.tsx";
import { COST_EXPLANATION, ROUTE_EXPLANATION } from "../components/terms.ts";
import { api } from "../data/connection.ts";
import { useCurrentTime, useLiveData } from "../data/live.ts";
import { NoTranscripts } from "./explore.tsx";

export function Running() {
  const live = useLiveData(
    () =>
      Promise.all([
        api.tasks({ state: "running", limit: 1000 }),
        api.tasks({ state: "routed", limit: 1000 }),
        api.sessions({ limit: 10 }),
        api.settings(),
      ]),
    [],
    { pollMs: 3000 },
  );
  return (
    <LoadedContent live={live}>
      {([running, routed, { sessions }, settings]) => (
        <>
          <OpenTasksSection
            tasks={[...routed.tasks, ...running.tasks].sort((a, b) => a.routedAt.localeCompare(b.routedAt))}
          />
          <RecentSessionsSection sessions={sessions} settings={settings} />
        </>
      )}
    </LoadedContent>
  );
}

function OpenTasksSection({ tasks }: { tasks: Task[] }) {
  if (tasks.length === 0) {
    return (
      <Section title="Tasks">
        <EmptyState>
          No task is open. Start one with <code>reckon meter start PROJ-12</code> or <code>reckon run "…"</code>.
        </EmptyState>
      </Section>
    );
  }
  return (
    <Section
      title="Tasks"
      note={`${COST_EXPLANATION} The hatched range is the forecast that 8 in 10 such tasks stay within, and the tick is the budget. ${ROUTE_EXPLANATION}`}
    >
      <Table
        rows={tasks}
        getRowKey={({ id }) => id}
        columns={{
          Task: (task) => (
            <>
              <TaskLink task={task} /> {task.label !== null && <Text>{task.label}</Text>}
              <small>
                {task.route ?? "meter"} · <Text>{task.lane}</Text> ·{" "}
                <Project path={task.cwd} otherPaths={tasks.map(({ cwd }) => cwd)} />
              </small>
            </>
          ),
          ">So far": ({ measured }) =>
            measured ? (
              <>
                <Cost of={measured} />
                <small>
                  <Price of={measured} /> · {formatCount(measured.requests, "request")}
                </small>
              </>
            ) : (
              "no request yet"
            ),
          Progress: (task) => (
            <>
              <TaskProgressBar task={task} />
              {task.advice.map(({ kind, message }) => (
                <small key={kind} class="warning">
                  <Text>{message}</Text>
                </small>
              ))}
            </>
          ),
          ">Forecast": ({ forecast }) =>
            forecast ? (
              <>
                <Modelled>{formatCompact(forecast.p50)}</Modelled>
                <small>
                  <Modelled>{`${formatCompact(forecast.p10)} to ${formatCompact(forecast.p90)}`}</Modelled>
                </small>
              </>
            ) : (
              "none"
            ),
          ">Budget": (task) => formatBudget(task) || "none",
        }}
      />
    </Section>
  );
}

function TaskProgressBar({ task: { measured, forecast, budget } }: { task: Task }) {
  const cost = measured?.cost ?? 0;
  // A dollar budget is drawn at the task's own rate so far.
  const usdBudgetAsCost = budget?.usd && measured?.usd ? (budget.usd / measured.usd) * cost : undefined;
  const limits = [budget?.cost, usdBudgetAsCost].filter((limit) => limit !== undefined);
  if (!forecast && limits.length === 0) return <small>no forecast or budget</small>;
  return (
    <Bar
      scale={1.05 * Math.max(cost, forecast?.p90 ?? 0, ...limits)}
      label={`${formatInteger(cost)} so far${forecast ? `, forecast about ${formatCompact(forecast.p10)} to ${formatCompact(forecast.p90)}` : ""}`}
      measured={[0, cost]}
      modelled={forecast ? [forecast.p10, forecast.p90] : undefined}
      marks={limits.map((at, index) => ({ at, name: `budget ${index}` }))}
    />
  );
}

function RecentSessionsSection({
  sessions,
  settings: { appendLimit, handoffLimit },
}: {
  sessions: Session[];
  settings: Settings;
}) {
  const now = useCurrentTime();
  if (sessions.length === 0) {
    return (
      <Section title="Sessions">
        <NoTranscripts />
      </Section>
    );
  }
  const scale = 1.05 * Math.max(handoffLimit, ...sessions.map(({ context }) => context ?? 0));
  // Sorted by last activity, busy sessions would swap rows with every request.
  const busySessions = sessions.filter(({ state }) => state === "busy").sort((a, b) => a.id.localeCompare(b.id));
  const listLimitMarks = (session: Session) =>
    (["appendLimit", "handoffLimit"] as const).map((name) => ({ name, at: session[name] }));
  return (
    <Section
      title="Sessions"
      note={`The most recently active. Past the first tick (appendLimit, ${formatCompact(appendLimit)} tokens) a session gets no new task, and at the second (handoffLimit, ${formatCompact(handoffLimit)}) it is compacted; both are lower in a small window. A cold return is the cost of resuming once its cache has expired.`}
    >
      <Table
        rows={[...new Set([...busySessions, ...sessions])]}
        getRowKey={({ id }) => id}
        columns={{
          Session: ({ id, cwd, agent, model }) => (
            <>
              <a class="wraps" href={`#/session/${id}`}>
                <Project path={cwd} otherPaths={sessions.map((other) => other.cwd)} />
              </a>
              <small title={id}>
                <Text>{`${model ?? agent} · ${shortenSessionId(id)}`}</Text>
              </small>
            </>
          ),
          State: ({ state, taskId, lastActiveAt }) => (
            <>
              <span class={`state ${state}`}>{state}</span>
              <small>{taskId ? <TaskLink task={{ id: taskId }} /> : <Time at={lastActiveAt} />}</small>
            </>
          ),
          ">Context": ({ context, contextEstimated }) =>
            context === null ? (
              "none"
            ) : contextEstimated ? (
              <Modelled>{formatCompact(context)}</Modelled>
            ) : (
              <Measured>{formatCompact(context)}</Measured>
            ),
          "Against the limits": (session) => (
            <Bar
              {...{
                scale,
                marks: listLimitMarks(session),
                [session.contextEstimated ? "modelled" : "measured"]: [0, session.context ?? 0],
              }}
              label={`${formatInteger(session.context ?? 0)} tokens, of the ${formatInteger(session.appendLimit)} at which it takes no more tasks`}
            />
          ),
          ">Cache": ({ cacheExpiresAt }) => {
            const remainingMs = Date.parse(cacheExpiresAt ?? "") - now;
            return remainingMs > 0 ? <span class="warm">warm {formatCountdown(remainingMs)}</span> : "cold";
          },
          ">Cold return": ({ coldReturn }) =>
            coldReturn && (
              <Modelled>
                {coldReturn.usd === null ? formatCompact(coldReturn.cost) : formatUsd(coldReturn.usd)}
              </Modelled>
            ),
        }}
      />
    </Section>
  );
}
