import { AGENT_NAMES } from "../../../proto/constants.ts";
import { MINUTE } from "../../../proto/duration.ts";
import { formatCount, formatDuration, formatUsd, formatWindowLength } from "../../../proto/format.ts";
import type { Limits } from "../../../proto/limits.ts";
import type { Optimization, OptimizeAdvice } from "../../../proto/optimize.ts";
import type { Savings } from "../../../proto/savings.ts";
import type { Usage } from "../../../proto/usage.ts";
import { ChangeState } from "../components/changes.tsx";
import type { Figure } from "../components/elements.tsx";
import {
  Bar,
  EmptyState,
  FigureList,
  LoadedContent,
  Measured,
  Price,
  Section,
  Text,
  Time,
} from "../components/elements.tsx";
import { GroupTable, SpendChart, UsageCaveats } from "../components/spend.tsx";
import { Table } from "../components/table.tsx";
import { api } from "../data/connection.ts";
import { addDays, toApiTime, toLocalDate } from "../data/dates.ts";
import { useLiveData } from "../data/live.ts";
import { buildHref } from "../data/location.ts";
import { loadSpend, NoTranscripts } from "./explore.tsx";
import { ApplyButton, isApplicable, ModelledSaving, useAdvice } from "./optimize.tsx";

const RECENT_DAYS = 30;
const MIN_RELOAD_INTERVAL_MS = 3000;

async function loadHeadlineFigures() {
  const today = toLocalDate(Date.now());
  const monday = addDays(today, -((new Date().getDay() + 6) % 7));
  const [todayUsage, weekUsage, limits] = await Promise.all([
    api.usage({ since: toApiTime(today) }),
    api.usage({ since: toApiTime(monday) }),
    api.limits(),
  ]);
  return { todayUsage, weekUsage, limits, today, monday };
}

async function loadRecentSpend(since: string) {
  const [spend, sessions] = await Promise.all([
    loadSpend({ since, period: "day" }),
    api.usage({ since: toApiTime(since), by: "session" }),
  ]);
  return { spend, sessions };
}

export function Overview() {
  const live = useLiveData(loadHeadlineFigures, [], { minIntervalMs: MIN_RELOAD_INTERVAL_MS });
  return <LoadedContent live={live}>{(headline) => <OverviewSections {...headline} />}</LoadedContent>;
}

function OverviewSections({
  todayUsage,
  weekUsage,
  limits,
  today,
  monday,
}: Awaited<ReturnType<typeof loadHeadlineFigures>>) {
  const lastDay = toLocalDate(weekUsage.lastActiveAt ?? Date.now());
  const since = addDays(lastDay, 1 - RECENT_DAYS);
  const recent = useLiveData(() => loadRecentSpend(since), [since], { minIntervalMs: MIN_RELOAD_INTERVAL_MS });
  const recentUsage = recent.data?.spend.total;
  // The advice and the savings compete with the spend queries for the CPU, so they load last.
  const isEnabled = Boolean(recent.data ?? recent.error);
  const advice = useAdvice({ isEnabled });
  const savings = useLiveData(() => api.savings(), [], { minIntervalMs: MIN_RELOAD_INTERVAL_MS, isEnabled }).data;
  if (weekUsage.lastActiveAt === null || recentUsage?.requests === 0) return <NoTranscripts />;

  // U+2011 is a non-breaking hyphen.
  const recentLabel =
    lastDay === today ? `Last ${RECENT_DAYS} days` : `${RECENT_DAYS} days to ${lastDay.replaceAll("-", "\u2011")}`;
  return (
    <>
      <FigureList
        of={[
          buildPeriodFigure("Today", todayUsage, today),
          buildPeriodFigure("This week", weekUsage, monday),
          buildPeriodFigure(recentLabel, recentUsage, since),
          buildSavingsFigure(savings),
        ]}
      />
      <UsageCaveats of={recentUsage ?? weekUsage} />
      <Section title="The best change">
        <div class="best-change">
          <LoadedContent live={advice}>{renderBestChange}</LoadedContent>
        </div>
        <OpenTrials trials={savings?.trials ?? []} />
      </Section>
      <LimitsAndBudgets {...limits} />
      <LoadedContent live={recent}>
        {({ spend, sessions }) => (
          <>
            <Section title="By day and project" note="Select a bar to see that day's sessions.">
              <SpendChart {...spend} />
            </Section>
            <Section title="The most expensive sessions">
              <GroupTable by="session" groups={sessions.groups ?? []} total={sessions} rowCount={5} parameters={{}} />
            </Section>
          </>
        )}
      </LoadedContent>
    </>
  );
}

/** `usage` is undefined while it loads. The placeholder has both lines, so that the figure keeps its height. */
const buildPeriodFigure = (name: string, usage: Usage | undefined, since: string): Figure => [
  name,
  usage ? <Price key={name} of={usage} /> : "…",
  <a key={since} href={buildHref("explore", { since })}>
    {usage ? formatCount(usage.requests, "request") : "… requests"}
  </a>,
];

function buildSavingsFigure(savings: Savings | undefined): Figure {
  const usd = savings?.measuredUsd;
  return [
    "Saved so far",
    usd === undefined ? "…" : usd === null ? "none yet" : <Measured key="saved">{formatUsd(usd)}</Measured>,
    <a key="trials" href="#/optimize">
      measured in trials
    </a>,
  ];
}

function renderBestChange({ advice }: Optimization) {
  const [best] = advice.filter(isApplicable).sort((a, b) => b.modelled.usd - a.modelled.usd);
  return best ? <BestAdviceCard {...best} /> : <NoAdviceMessage advice={advice} />;
}

/** Confirms an applied change, whose card the next agent's advice may have replaced. */
function OpenTrials({ trials }: Pick<Savings, "trials">) {
  return trials
    .filter(({ state }) => state === "trial")
    .map(({ changeId, agent, setting, change, state }) => (
      <p key={`${changeId} ${setting}`} class="note">
        <ChangeState state={state} /> {changeId}, {AGENT_NAMES[agent]}: {change}. <a href="#/optimize">See the trial</a>
      </p>
    ));
}

const BestAdviceCard = (advice: OptimizeAdvice) => (
  <div class="card">
    <p>
      <strong>{AGENT_NAMES[advice.agent]}:</strong> {advice.items.map(({ change }) => change).join(". ")}. On your
      history it would have saved <ModelledSaving {...advice.modelled} />.
      <small>
        Drawback: {advice.items.map(({ drawback }) => drawback).join("; ")}. <a href="#/optimize">See the edit</a>
      </small>
    </p>
    <ApplyButton advice={advice} />
  </div>
);

const NoAdviceMessage = ({ advice }: Pick<Optimization, "advice">) => (
  <EmptyState>
    Nothing to change.{" "}
    {advice.map(({ agent, reason }) => reason && <Text key={agent}>{`${AGENT_NAMES[agent]}: ${reason}. `}</Text>)}
    <a href="#/optimize">See the details</a>
  </EmptyState>
);

const formatAge = (ageMs: number) => (ageMs < MINUTE ? "just now" : `${formatDuration(ageMs)} ago`);

function LimitsAndBudgets({ limits, budgets }: Limits) {
  const rows = [
    ...limits
      .filter(({ expired }) => !expired)
      .map(({ agent, name, windowMinutes, usedPercent, resetsAt, readAt, runsOutAt }) => ({
        ...{ usedPercent, resetsAt, runsOutAt },
        name: [AGENT_NAMES[agent], name, `${formatWindowLength(windowMinutes)} limit`].filter(Boolean).join(" "),
        detail: `read ${formatAge(Date.now() - Date.parse(readAt))}`,
      })),
    ...budgets.map(({ period, budgetUsd, spentUsd, usedPercent, resetsAt }) => ({
      ...{ usedPercent, resetsAt, runsOutAt: null },
      name: `Budget for the ${period}`,
      detail: `${formatUsd(spentUsd)} of ${formatUsd(budgetUsd)}`,
    })),
  ];
  return (
    <Section title="Limits and budgets">
      {rows.length === 0 ? (
        <p class="note">
          There is no current reading of a subscription's limit, and no budget. To set one:{" "}
          <code>reckon settings dailyBudgetUsd=20</code>
        </p>
      ) : (
        <Table
          class="limits"
          rows={rows}
          columns={{
            Limit: ({ name, detail }) => (
              <>
                <Text>{name}</Text>
                <small>{detail}</small>
              </>
            ),
            Used: ({ usedPercent }) => (
              <div class={usedPercent >= 100 ? "share warning" : "share"}>
                <Bar scale={100} measured={[0, usedPercent]} label="The share that is used" />
                <span>{Math.round(usedPercent)}%</span>
              </div>
            ),
            ">Resets": ({ usedPercent, resetsAt, runsOutAt }) => (
              <>
                {resetsAt && <Time at={resetsAt} />}
                {runsOutAt && usedPercent < 100 && (
                  <small class="warning">
                    at this rate it runs out about <Time at={runsOutAt} />
                  </small>
                )}
              </>
            ),
          }}
        />
      )}
    </Section>
  );
}
