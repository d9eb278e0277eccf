import type { TeamSavings } from "../../proto/team.ts";
import type { PooledTrialRow } from "../model/agent-change.ts";
import { describeSettingEdit } from "../optimize/advice.ts";
import { computeSavedUsd, computeTrialVerdict } from "./decide-trial.ts";

/** Each member's threshold suits their own history, so every move to an earlier one is the same change. */
const describePooledChange = ({ setting, after }: PooledTrialRow) =>
  setting === "compactAt" ? "Compact earlier" : describeSettingEdit({ setting, after, before: after === 60 ? 5 : 60 });

/** Decides the members' trials of each change as one, by the rules of a single trial. */
export function poolTrials(rows: PooledTrialRow[]): TeamSavings {
  const groups = Map.groupBy(rows, (row) => `${row.agent} ${describePooledChange(row)} ${row.randomised}`);
  const trials = [...groups.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const members = [first, ...others];
    // Members' work differs in cost, so each gives equally many sessions to both arms.
    const pairs = members
      .flatMap(({ control, treated }) =>
        treated.flatMap((sample, index) => (control[index] ? { control: control[index], treated: sample } : [])),
      )
      .sort((a, b) => Math.max(a.control.at ?? 0, a.treated.at ?? 0) - Math.max(b.control.at ?? 0, b.treated.at ?? 0));
    const { agent, setting, randomised } = first;
    const treated = pairs.map((pair) => pair.treated);
    const { outcome, ...result } = computeTrialVerdict(
      pairs.map(({ control }) => control),
      treated,
      { randomised, isControlComplete: false },
    );
    const savedUsd = computeSavedUsd(treated.slice(0, result.needed), result.difference?.share ?? 0);
    return {
      ...{ agent, setting, randomised, change: describePooledChange(first), ...result },
      machines: new Set(members.map(({ machineId }) => machineId)).size,
      savedUsd: outcome === "claim" ? Number(savedUsd.toFixed(4)) : null,
    };
  });
  return { trials };
}
