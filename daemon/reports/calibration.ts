import type { Calibration } from "../../proto/calibration.ts";
import { computeMedianErrorFactor, mean, median } from "../base/statistics.ts";
import { listCalibrationRatios } from "../estimation/calibration.ts";
import { listRecentTrainingSamples } from "../estimation/training-samples.ts";
import { MIN_TASKS, WINDOW_TASKS } from "../routing/ratio.ts";
import type { ReadContext } from "../store/context.ts";

const MAX_EVALUATED_TASKS = 200;

/** How far off recent estimates were, and the windows that correct the next ones. */
export function buildCalibrationReport(context: ReadContext): Calibration {
  const evaluated = listRecentTrainingSamples(context, MAX_EVALUATED_TASKS).flatMap(({ estimate, measured }) =>
    estimate && measured ? { ...estimate, cost: measured.cost } : [],
  );
  const ranges = evaluated.flatMap(({ forecast, cost }) => (forecast ? { ...forecast, cost } : []));
  return {
    accuracy:
      evaluated.length === 0
        ? null
        : {
            tasks: evaluated.length,
            raw: computeMedianErrorFactor(evaluated.map(({ raw, cost }) => raw / cost)),
            calibrated: computeMedianErrorFactor(evaluated.map(({ calibrated, cost }) => calibrated / cost)),
            forecast: ranges.length > 0 ? computeMedianErrorFactor(ranges.map(({ p50, cost }) => p50 / cost)) : null,
            rangeHeld:
              ranges.length > 0 ? mean(ranges.map(({ p10, p90, cost }) => Number(cost >= p10 && cost <= p90))) : null,
          },
    windowTasks: WINDOW_TASKS,
    neededTasks: MIN_TASKS,
    windows: context.store.tasks.listWindowKeys().map((key) => {
      const [agent, route, lane] = key;
      const ratios = listCalibrationRatios(context, key);
      return { agent, route, lane, ratios, ratio: ratios.length < MIN_TASKS ? null : median(ratios) };
    }),
  };
}
