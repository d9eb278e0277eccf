import { expect, test } from "vitest";
import { createSeededRandom } from "../../../daemon/base/statistics.ts";
import {
  computeConformalMargin,
  computeConformalScore,
  MAX_RANGE_SCORES,
  scaleForecastRange,
} from "../../../daemon/routing/range-calibration.ts";

test.each([1.2, 5])("a range is scaled until it holds 80%% of costs that spread over e^±%d", (spread) => {
  const random = createSeededRandom(1);
  const forecast = { p10: 3000, p50: 10_000, p90: 33_000 };
  const scores = [];
  let hitCount = 0;
  for (let index = 0; index < 2000; index++) {
    const cost = 10_000 * Math.exp(spread * (2 * random() - 1));
    const { p10, p90 } = scaleForecastRange(
      { forecast, forecastUsd: null },
      computeConformalMargin(scores.slice(-MAX_RANGE_SCORES)),
    ).forecast;
    hitCount += Number(p10 <= cost && cost <= p90);
    scores.push(computeConformalScore(forecast, cost));
  }
  expect(Math.abs(hitCount / 2000 - 0.8)).toBeLessThan(0.03);
});
