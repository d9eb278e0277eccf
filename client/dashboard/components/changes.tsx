import { formatPercent } from "../../../proto/format.ts";
import type { Change } from "../../../proto/tuning.ts";
import { api } from "../data/connection.ts";
import { ApiButton } from "./controls.tsx";
import { Bar, Text } from "./elements.tsx";

const STATE_NAMES = { trial: "on trial", kept: "kept", rolledBack: "rolled back", ended: "ended by an edit" };

export const ChangeState = ({ state }: Pick<Change, "state">) => (
  <span class={`state ${state}`}>{STATE_NAMES[state]}</span>
);

export function RollBackButton({ change: { id, state, setting, agent, rollbackError } }: { change: Change }) {
  if (state !== "trial" && state !== "kept") return null;
  if (rollbackError)
    return (
      <small>
        <Text>{`No rollback: ${rollbackError}`}</Text>
      </small>
    );
  const confirmationText = agent
    ? `Undo ${id} in the agent's settings file?`
    : `Undo ${id}? Later automatic moves of ${setting} go too.`;
  return (
    <ApiButton sendRequest={() => api.rollback(id)} confirmationText={confirmationText}>
      Roll back {id}
    </ApiButton>
  );
}

/** On a scale from -100% to 100%. */
export function SavingInterval({ low, high }: { low: number; high: number }) {
  const label = `${formatPercent(low)} to ${formatPercent(high)}`;
  return (
    <>
      <Bar
        scale={2}
        label={label}
        measured={[Math.max(0, 1 + low), Math.max(0.02, 1 + high)]}
        marks={[{ at: 1, name: "zero" }]}
      />
      <small>{label}</small>
    </>
  );
}
