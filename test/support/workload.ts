import { createSeededRandom } from "../../daemon/base/statistics.ts";
import { sampleLogNormal } from "./history.ts";

export const createVariedTurns = (seed) => {
  const next = createSeededRandom(seed);
  return () => ({
    requests: Math.min(40, Math.ceil(sampleLogNormal(next, 5, 0.9))),
    step: Math.round(sampleLogNormal(next, 900, 0.4)),
  });
};
