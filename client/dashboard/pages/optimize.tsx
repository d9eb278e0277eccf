import { AGENT_NAMES } from "../../../proto/constants.ts";
import { formatCompact, formatCount, formatInteger, formatPercent, formatUsd } from "../../../proto/format.ts";
import type { Optimization, OptimizeAdvice } from "../../../proto/optimize.ts";
import type { Trial } from "../../../proto/savings.ts";
import type { Change } from "../../../proto/tuning.ts";
import { ChangeState, RollBackButton, SavingInterval } from "../components/changes.tsx";
import { Chart } from "../components/chart.tsx";
import { ApiButton } from "../components/controls.tsx";
import { EmptyState, LoadedContent, Measured, Modelled, Section, Text, Time } from "../components/elements.tsx";
import { Table } from "../components/table.tsx";
import { api } from "../data/connection.ts";
import { useLiveData } from "../data/live.ts";
import { NoTranscripts } from "./explore.tsx";

const adviceCache: { data?: Optimization } = {};

export const useAdvice = ({ isEnabled = true } = {}) =>
  useLiveData(() => api.optimize(), [], { minIntervalMs: 3000, cache: adviceCache, isEnabled });

export const isApplicable = ({ diff }: OptimizeAdvice): boolean => diff.length > 0;

export const ApplyButton = ({ advice: { id, agent, file, diff } }: { advice: OptimizeAdvice }) => (
  <ApiButton
    key={id}
    isPrimary
    sendRequest={() => api.apply({ adviceId: id })}
    confirmationText={`Edit ${file}?\n\n${diff.join("\n")}`}
  >
    Apply to {AGENT_NAMES[agent]}
  </ApiButton>
);

export const ModelledSaving = ({ usd, share }: { usd: number; share: number }) => (
  <Modelled>{`${formatUsd(usd)} (${formatPercent(share)})`}</Modelled>
);

export function Optimize() {
  const trials = useLiveData(() => Promise.all([api.savings(), api.changes()]), [], { minIntervalMs: 1500 });
  return (
    <>
      <LoadedContent live={useAdvice()}>
        {({ advice }) =>
          advice.length === 0 ? <NoTranscripts /> : advice.map((item) => <AdviceSection key={item.agent} {...item} />)
        }
      </LoadedContent>
      <Section
        title="Trials"
        note="Applying a change opens a trial, which compares sessions on the old setting with sessions on the new one. A change that costs more is rolled back by itself."
      >
        <LoadedContent live={trials}>
          {([savings, { changes }]) =>
            savings.trials.length === 0 ? (
              <EmptyState>No change has been applied yet.</EmptyState>
            ) : (
              savings.trials.map((trial) => (
                <TrialResult
                  key={`${trial.changeId} ${trial.setting}`}
                  trial={trial}
                  change={changes.find(({ id }) => id === trial.changeId)}
                />
              ))
            )
          }
        </LoadedContent>
      </Section>
    </>
  );
}

function AdviceSection(advice: OptimizeAdvice) {
  const { agent, reason, items, notes, file, diff, modelled, measured } = advice;
  return (
    <Section title={AGENT_NAMES[agent]}>
      <div class="columns">
        <div>
          {reason && (
            <p>
              Nothing to change: <Text>{reason}</Text>.
            </p>
          )}
          {items.map(({ setting, change, usd, share, drawback, overriddenBy }) => (
            <p key={setting}>
              <strong>{change}.</strong> It would have saved <ModelledSaving usd={usd} share={share} />.
              <small>Drawback: {drawback}.</small>
              {overriddenBy && (
                <small class="warning">
                  <Text>{`${overriddenBy} would override this edit. Remove that first.`}</Text>
                </small>
              )}
            </p>
          ))}
          {isApplicable(advice) && (
            <div class="diff">
              <small>
                <Text>{file}</Text>
              </small>
              {diff.map((line) => (
                <div key={line} class={line.startsWith("+") ? "kept" : "warning"}>
                  <Text>{line}</Text>
                </div>
              ))}
            </div>
          )}
          {notes.map((note) => (
            <p key={note} class="note">
              <Text>{`${note}.`}</Text>
            </p>
          ))}
          {isApplicable(advice) && <ApplyButton advice={advice} />}
          {advice.compactAt !== null && (
            <p class="note">
              A compaction replaces the context with a summary. The advised threshold is the highest that keeps most of
              the best saving, so it may not be the curve's minimum.
            </p>
          )}
          {modelled.replayError !== null && (
            <p class="note">
              This is a replay of your {formatCount(measured.requests, "request")}. Under the settings that they really
              ran with, it is within {formatPercent(Math.abs(modelled.replayError))} of the measured{" "}
              {formatUsd(measured.usd)}.
            </p>
          )}
        </div>
        {modelled.curve.length > 1 && <CostCurve {...advice} />}
      </div>
    </Section>
  );
}

function CostCurve({ agent, compactAt, modelled: { curve, baselineUsd } }: OptimizeAdvice) {
  return (
    <Chart
      label={`The modelled cost of ${AGENT_NAMES[agent]} at each compaction threshold`}
      x={{
        name: "the context at which it compacts, in tokens",
        kind: "amount",
        values: curve.map((point) => point.compactAt),
      }}
      y={{ name: "", kind: "dollars" }}
      series={[
        { name: "modelled cost", colour: "modelled", shape: "line", values: curve.map(({ usd }) => usd) },
        { name: "with today's settings", colour: "soft", shape: "dashes", values: curve.map(() => baselineUsd) },
      ]}
      marks={compactAt === null ? [] : [{ at: compactAt, text: "advised", colour: "good" }]}
      formatCaption={(index) => {
        const { compactAt = 0, usd = 0, compactions = 0 } = curve[index] ?? {};
        return `At ${formatCompact(compactAt)}: ~${formatUsd(usd)}, with ${formatCount(compactions, "compaction")}`;
      }}
    />
  );
}

function TrialResult({ trial, change }: { trial: Trial; change: Change | undefined }) {
  const { changeId, agent, state, at, randomised, sessions, needed, arms, difference, saving, reason } = trial;
  return (
    <article>
      <div class="card">
        <p>
          <strong>{`${changeId}, ${AGENT_NAMES[agent]}: ${trial.change}`}</strong> <ChangeState state={state} />
          <small>
            Since <Time at={at} />.{" "}
            {randomised ? "Sessions are assigned at random." : "Not randomised: earlier sessions against later ones."}
          </small>
          {saving ? (
            <>
              It saved <Measured>{formatUsd(saving.usd)}</Measured>: {formatPercent(saving.share)} less per request.
            </>
          ) : (
            `No saving claimed: ${reason}.`
          )}
        </p>
        {change && state !== "rolledBack" && <RollBackButton change={change} />}
      </div>
      <Table<keyof Trial["sessions"]>
        rows={["control", "treated"]}
        columns={{
          Setting: (arm) => `${arm === "control" ? "Old" : "New"} (${arm})`,
          ">Sessions": (arm) => `${sessions[arm]} of ${needed}`,
          ...(arms && {
            ">Spent": (arm) => <Measured>{formatUsd(arms[arm].usd)}</Measured>,
            ">Per request, in input tokens": (arm) => <Measured>{formatCompact(arms[arm].costPerRequest)}</Measured>,
            ">Requests per prompt": (arm) => arms[arm].requestsPerPrompt.toFixed(1),
            ">Failed tasks": (arm) => formatInteger(arms[arm].failedTasks),
          }),
        }}
      />
      {difference && (
        <div class="interval">
          <p class="note">
            The saving's 95% interval, from -100% to 100%. It is claimed only if it is clear of the tick at zero.
          </p>
          <SavingInterval {...difference} />
        </div>
      )}
    </article>
  );
}
