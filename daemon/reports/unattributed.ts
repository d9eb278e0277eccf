import { getPromptSize } from "../../proto/prompt-size.ts";
import type { Tokens, Unattributed } from "../../proto/usage.ts";
import { sumBy } from "../base/statistics.ts";
import { mapTokenKinds } from "../model/price.ts";
import { UsageAccumulator } from "../pricing/cost.ts";
import { normalizeModelId } from "../pricing/model-id.ts";
import type { ReadContext } from "../store/context.ts";
import type { SessionIndexEntry } from "../store/tables/session-index.ts";
import type { Selection } from "./fold/selection.ts";

const countTokens = (tokens: Tokens) => getPromptSize(tokens) + tokens.output;

/**
 * The excess of the agent's own running totals over the recorded requests: titles, suggestions, side questions. It has
 * no time or task, so it is dated by its session's last line. null if there is none.
 */
export function computeUnattributedUsage({ store, getPrice }: ReadContext, selection: Selection): Unattributed | null {
  if (selection.isByTask || (selection.filter.branch ?? selection.filter.pr) !== undefined) return null;
  const accumulator = new UsageAccumulator();
  let sessions = 0;
  for (const lineage of groupSessionsWithForks(selection.sessions)) {
    const countReportedTokens = ({ reportedTotals }: SessionIndexEntry) =>
      sumBy(reportedTotals?.models ?? [], ({ tokens }) => countTokens(tokens));
    const {
      number: latest,
      lastAt,
      reportedTotals,
    } = lineage.reduce((a, b) => (countReportedTokens(b) > countReportedTokens(a) ? b : a));
    if (!selection.isInTimeWindow(lastAt) || !selection.hasThread(latest)) continue;

    const latestThread = store.threads.get(latest);
    if (latestThread && !selection.sources.hasThread(latestThread)) continue;
    const gaps = new Map<string, { model: string; tokens: Tokens }>();
    for (const { model, tokens } of reportedTotals?.models ?? []) {
      const same = gaps.get(normalizeModelId(model))?.tokens;
      gaps.set(normalizeModelId(model), { model, tokens: mapTokenKinds((kind) => tokens[kind] + (same?.[kind] ?? 0)) });
    }
    for (const thread of lineage.flatMap(({ number }) => store.threads.listNumbersWithDescendants(number))) {
      for (const { model, tokens } of store.sums.listForThread(thread)) {
        const gap = gaps.get(model) ?? gaps.get(normalizeModelId(model));
        if (gap) gap.tokens = mapTokenKinds((kind) => gap.tokens[kind] - tokens[kind]);
      }
    }

    const before = accumulator.requests;
    for (const { model, tokens: gap } of gaps.values()) {
      // The two may split the same writes differently between the lifetimes.
      const written = Math.max(0, gap.cacheWrite5m + gap.cacheWrite1h);
      const cacheWrite1h = Math.min(written, Math.max(0, gap.cacheWrite1h));
      const tokens = {
        ...mapTokenKinds((kind) => Math.max(0, gap[kind])),
        cacheWrite5m: written - cacheWrite1h,
        cacheWrite1h,
      };
      if (countTokens(tokens) === 0 || !selection.isModelSelected(model)) continue;
      const unknown = { context: 0, mode: "standard", usOnly: false, webSearches: 0, lowerBound: true } as const;
      accumulator.add({ model, tokens, ...unknown }, getPrice(model, lastAt));
    }
    if (accumulator.requests > before) sessions++;
  }
  const { tokens, cost, usd } = accumulator.toUsage();
  return sessions > 0 ? { sessions, tokens, cost, usd } : null;
}

/** A fork inherits its parent's total and start time, so such sessions are compared with one total together. */
function groupSessionsWithForks(sessionEntries: readonly SessionIndexEntry[]): SessionIndexEntry[][] {
  const lineages = Map.groupBy(
    sessionEntries.filter(({ reportedTotals }) => reportedTotals),
    ({ reportedTotals, number }) => reportedTotals?.startedAt ?? -number,
  );
  return [...lineages.values()];
}
