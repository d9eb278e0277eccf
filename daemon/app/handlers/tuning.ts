import { runBacktest } from "../../replay/backtest.ts";
import { compareEstimatedAndMeasuredCosts } from "../../replay/bench.ts";
import { buildCalibrationReport } from "../../reports/calibration.ts";
import { buildSavingClaimsReport } from "../../trials/claims.ts";
import { acceptOrDismissSuggestion } from "../../tuning/suggestion-decision.ts";
import { computeSuggestions } from "../../tuning/suggestions.ts";
import type { Application } from "../application.ts";
import type { Handlers } from "./types.ts";
export function createTuningHandlers({ getContext, settings, tuner }: Application) {
  return {
    calibration: () => buildCalibrationReport(getContext()),
    bench: () => getContext().runScan(compareEstimatedAndMeasuredCosts),
    backtest: (query) => getContext().runScan(runBacktest, query),
    tune: ({ dryRun = false }) => tuner.runReview(dryRun),
    claims: () => buildSavingClaimsReport(getContext().store.tuning.listChanges()),
    suggestions: () => getContext().runScan(computeSuggestions),
    accept: (_, id) => acceptOrDismissSuggestion(getContext(), settings, id, "accepted"),
    dismiss: (_, id) => acceptOrDismissSuggestion(getContext(), settings, id, "dismissed"),
  } satisfies Partial<Handlers>;
}
