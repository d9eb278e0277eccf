import { isDeepStrictEqual } from "node:util";
import { ReckonError } from "../../proto/error.ts";
import type { Settings } from "../../proto/settings.ts";
import type { Suggestion } from "../../proto/tuning.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { getBriefTemplate } from "../settings/brief-template.ts";
import type { SettingsService } from "../settings/settings-service.ts";
import { runInTransaction } from "../store/context.ts";
import { appendEvent } from "../tasks/events.ts";
import { computeSuggestions } from "./suggestions.ts";

/** Accepting changes at most reckon's own settings, never another file. */
export async function acceptOrDismissSuggestion(
  context: EstimationContext,
  settingsService: SettingsService,
  id: string,
  state: "accepted" | "dismissed",
): Promise<Suggestion> {
  const findDecision = () => context.store.tuning.listDecisions().find((decision) => decision.id === id);
  const decisionBeforeScan = findDecision();
  const found = (await context.runScan(computeSuggestions)).suggestions.find((suggestion) => suggestion.id === id);
  if (!found) throw new ReckonError("not_found", "id: no such suggestion; list the suggestions");
  const result = runInTransaction(context, (writeContext) => {
    // A decision made during the scan overrides `found`. An older one does not, since an accepted guess can reopen.
    const decision = findDecision();
    const current = decision && !isDeepStrictEqual(decision, decisionBeforeScan) ? decision : found;
    if (current.state === state) return current;
    if (current.state === "accepted")
      throw new ReckonError("conflict", `${id} has been accepted; change the settings to undo it`);
    const decided = { ...found, state };
    settingsService.reload();
    if (state === "accepted" && found.patch)
      settingsService.applyPatch(buildSettingsPatch(settingsService.current, found));
    writeContext.store.tuning.putDecision(decided);
    appendEvent(writeContext, `suggestion.${state}`, `${id} was ${state}`, undefined);
    return decided;
  });
  settingsService.reload();
  return result;
}

/** A merge patch replaces a list, and a file is to be added to it. */
function buildSettingsPatch(settings: Settings, { kind, cwd, lane, subject, patch }: Suggestion): object {
  if (kind !== "brief" || cwd === null || lane === null) return patch ?? {};
  return {
    briefTemplates: {
      [cwd]: { [lane]: [...new Set([...getBriefTemplate(settings.briefTemplates, cwd, lane), subject])] },
    },
  };
}
