import type { Settings } from "../../proto/settings.ts";
import { TUNED_SETTINGS, type TunedSetting } from "../../proto/tuning.ts";

export interface Adjustment {
  setting: TunedSetting;
  before: number;
  after: number;
}

const STEPS = [0.05, 0.15, 0.25];

/** Tuning never moves a setting out of these, though a person may. */
export function getTuningBounds(setting: TunedSetting, { appendLimit, handoffLimit }: Settings) {
  const bounds = {
    appendLimit: { min: 20_000, max: Math.min(800_000, handoffLimit), unit: 500 },
    // The model sees what a handoff in mid-task costs, but not what it makes the agent forget.
    handoffLimit: { min: Math.max(120_000, appendLimit), max: 900_000, unit: 500 },
    keepWarmLead: { min: 10, max: 600, unit: 0.5 },
  };
  return bounds[setting];
}

/** Every adjustment of 5% to 25% within the bounds, the smaller first. From outside the bounds, only toward them. */
export function listCandidateAdjustments(settings: Settings): Adjustment[] {
  return TUNED_SETTINGS.flatMap((setting) => {
    const before = settings[setting];
    const { min, max, unit } = getTuningBounds(setting, settings);
    const values = STEPS.flatMap((step) =>
      [-1, 1].map((sign) => {
        // Rounded toward the middle of the range, so that rounding never leaves it.
        const distance = (step === STEPS[0] ? Math.ceil : Math.floor)((before * step) / unit) * unit;
        return sign < 0
          ? Math.max(before - distance, Math.min(min, before))
          : Math.min(before + distance, Math.max(max, before));
      }),
    );
    const isAllowed = (after: number) =>
      Math.abs(after - before) >= before / 20 && Math.abs(after - before) <= before / 4;
    return [...new Set(values)].filter(isAllowed).map((after) => ({ setting, before, after }));
  });
}
