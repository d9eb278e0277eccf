import type { Settings } from "../../proto/settings.ts";
import { defaultSettings, SettingsFile } from "../../proto/settings.ts";
import { listValidationErrors, matchesSchema } from "../../proto/validation.ts";
import { getMsUntilNextRun } from "./cron.ts";

export type SettingsResult = { settings: Settings } | { errors: string[] };

export function validateAndDefaultSettings(
  content: unknown,
  isTuned: (handoffLimit: number) => boolean,
): SettingsResult {
  if (!matchesSchema(SettingsFile, content))
    return { errors: listValidationErrors(SettingsFile, content, "settings.json") };
  const settings = { ...defaultSettings, ...content };
  // An unset handoffLimit rises with appendLimit.
  if (
    settings.handoffLimit < settings.appendLimit &&
    (content.handoffLimit === undefined || isTuned(content.handoffLimit))
  ) {
    settings.handoffLimit = settings.appendLimit;
  }
  const { handoffLimit, appendLimit, tuneSchedule, tuneTimeZone } = settings;
  const errors = [
    handoffLimit < appendLimit && `handoffLimit: must not be below appendLimit (${appendLimit})`,
    content.tuneSchedule &&
      throwsError(() => getMsUntilNextRun(tuneSchedule, "")) &&
      'tuneSchedule: expected a cron expression, such as "0 4 * * 1"',
    tuneTimeZone &&
      throwsError(() => new Intl.DateTimeFormat("en", { timeZone: tuneTimeZone })) &&
      "tuneTimeZone: expected a zone such as Europe/Madrid",
  ]
    .filter((error) => typeof error === "string" && error !== "")
    .map(String);
  return errors.length > 0 ? { errors } : { settings };
}

function throwsError(attempt: () => unknown): boolean {
  try {
    attempt();
    return false;
  } catch {
    return true;
  }
}
