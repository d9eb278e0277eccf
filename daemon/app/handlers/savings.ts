import { ReckonError } from "../../../proto/error.ts";
import type { Change } from "../../../proto/tuning.ts";
import { buildSavingsReport } from "../../savings/savings-report.ts";
import type { Application } from "../application.ts";
import type { Handlers } from "./types.ts";

export function createSavingsHandlers({ getContext, savings, tuner, tailer }: Application) {
  return {
    async optimize(query) {
      const plans = await savings.decideTrialsAndComputeAdvice(query);
      return { advice: plans.map(({ advice }) => advice), changes: [], importing: tailer.importing };
    },
    async apply(request) {
      // Advice from part of the history must not be written.
      if (tailer.importing) await tailer.importRequests();
      if (tailer.importing) throw new ReckonError("conflict", "the import has not finished; try again");
      return { ...(await savings.applyAdvice(request)), importing: false };
    },
    async savings() {
      await savings.measureAndDecideTrials();
      return buildSavingsReport(getContext());
    },
    changes() {
      const list = tuner.listChanges();
      const parseChangeNumber = ({ id }: Change) => Number(id.slice(1));
      const tuned = list.changes.map((change) => {
        const rollbackError = change.state !== "rolledBack" && tuner.findRollbackError(change.id);
        return rollbackError ? { ...change, rollbackError } : change;
      });
      return {
        ...list,
        changes: [...tuned, ...savings.applyPendingEditsAndListChanges()].sort(
          (a, b) => parseChangeNumber(b) - parseChangeNumber(a),
        ),
      };
    },
    rollback: (_, id) => savings.rollBackChange(id) ?? tuner.rollBackChange(id),
  } satisfies Partial<Handlers>;
}
