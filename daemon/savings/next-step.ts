import { formatPercent, formatUsd } from "../../proto/format.ts";
import type { OptimizeAdvice } from "../../proto/optimize.ts";
import type { Summary } from "../../proto/summary.ts";
import { sumBy } from "../base/statistics.ts";
import { findOpenTrial } from "../sessions/open-trial.ts";
import type { ReadContext } from "../store/context.ts";

/** The most useful command for this user now. `advice` is null if there is no history. */
export function recommendNextCommand({ store }: ReadContext, advice: OptimizeAdvice[] | null): Summary["nextStep"] {
  if (advice === null) return { text: "No transcript was found. See where reckon looks", command: "reckon doctor" };
  const savedUsd = sumBy(
    advice.flatMap(({ items }) => items).filter(({ overriddenBy }) => overriddenBy === null),
    ({ usd }) => usd,
  );
  const share = savedUsd / sumBy(advice, ({ modelled }) => modelled.baselineUsd);
  if (savedUsd > 0)
    return {
      text: `Other agent settings would have saved about ${formatUsd(savedUsd)} (${formatPercent(share)}) on your history, modelled`,
      command: "reckon optimize",
    };
  if (findOpenTrial(store)) return { text: "A change is on trial. See its progress", command: "reckon savings" };
  return { text: "Find your most expensive sessions", command: "reckon usage --by session" };
}
