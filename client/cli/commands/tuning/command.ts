import type { Command } from "commander";
import { addCommandWithJsonOption } from "../../options.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import {
  renderRollbackResult,
  renderSavingClaims,
  renderSettingChanges,
  renderSuggestionDecision,
  renderSuggestions,
  renderTuningReview,
} from "./render.ts";

export function addTuningCommands(program: Command): void {
  addCommandWithJsonOption(program, "tune", "run the weekly tuning review now; changes at most one setting")
    .option("--dry-run", "print the change without applying it")
    .action(({ json, dryRun }) =>
      runApiCommandAndPrint({
        json,
        history: "complete",
        call: (api) => api.tune({ dryRun }),
        render: renderTuningReview,
      }),
    );

  addCommandWithJsonOption(program, "changes", "list what optimize and tuning have changed").action(({ json }) =>
    runApiCommandAndPrint({
      json,
      history: "complete",
      // A list holds the session counts of each trial's latest evaluation, which savings() brings up to date.
      call: (api) => api.savings().then(() => api.changes()),
      render: renderSettingChanges,
    }),
  );

  addCommandWithJsonOption(program, "rollback <id>", "undo a change").action((id, { json }) =>
    runApiCommandAndPrint({ json, call: (api) => api.rollback(id), render: renderRollbackResult }),
  );

  addCommandWithJsonOption(program, "claims", "show the statistically significant savings of tuning trials").action(
    ({ json }) => runApiCommandAndPrint({ json, call: (api) => api.claims(), render: renderSavingClaims }),
  );

  const suggestions = addCommandWithJsonOption(
    program,
    "suggestions",
    "list suggested changes; none is applied until you accept it",
  ).action(({ json }) => runApiCommandAndPrint({ json, call: (api) => api.suggestions(), render: renderSuggestions }));
  for (const verb of ["accept", "dismiss"] as const) {
    addCommandWithJsonOption(suggestions, `${verb} <id>`, `${verb} a suggestion`).action((id, _, command: Command) =>
      runApiCommandAndPrint({
        json: command.optsWithGlobals().json,
        call: (api) => api[verb](id),
        render: renderSuggestionDecision,
      }),
    );
  }
}
