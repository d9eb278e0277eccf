import { getMsUntilNextRun } from "../settings/cron.ts";
import type { ReadContext } from "../store/context.ts";
import type { Tuner } from "./tuner.ts";

/** The scheduler calls again while a review is still running. */
const reviewingTuners = new WeakSet<Tuner>();

/** Runs the review if it is due. The due time is stored, so missed reviews run once after a suspend or downtime. */
export async function runDueReviewAndReschedule(getContext: () => ReadContext, tuner: Tuner): Promise<void> {
  const { store, now, settings } = getContext();
  const { autoTune, tuneSchedule, tuneTimeZone } = settings;
  const schedule = autoTune ? `${tuneSchedule} ${tuneTimeZone}` : "off";
  const planned = store.metadata.get("nextReview");
  // A `madeAt` in the future means that the clock was set back.
  const isPlanValid = planned?.schedule === schedule && planned.madeAt <= now;
  const isDue = isPlanValid && planned.at !== null && now >= planned.at;
  if ((isPlanValid && !isDue) || reviewingTuners.has(tuner)) return;
  // The due time advances only afterwards, so that a review interrupted by a crash runs again.
  reviewingTuners.add(tuner);
  try {
    if (isDue) await tuner.runReview(false);
  } finally {
    reviewingTuners.delete(tuner);
    const at = autoTune
      ? Math.round((getContext().now + getMsUntilNextRun(tuneSchedule, tuneTimeZone)) / 1000) * 1000
      : null;
    store.transaction(({ metadata }) => metadata.put("nextReview", { schedule, madeAt: now, at }));
  }
}
