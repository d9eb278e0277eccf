import type { ContextState } from "../model/events.ts";
import type { Price } from "../model/price.ts";
import { getBilledPromptSize } from "../model/request.ts";
import type { CompactionRow, RequestRow } from "../model/rows.ts";
import type { Thread } from "../model/thread.ts";
import { inferCacheLifetime, LIFETIME_MS } from "../model/thread.ts";
import { computeUsd, getSurchargeMultiplier } from "../pricing/cost.ts";

/** A stored request, as a report's trace has it. */
export interface PricedRequest {
  row: RequestRow;
  counted: boolean;
  price: Price | null;
}

/** What one main-chain request did, apart from the context that it was sent in. */
export interface ReplayStep {
  /** null if it is context only: outside the window, copied from another thread, or unpriced. */
  price: Price | null;
  /** Dollars for a token at a rate of 1. */
  scale: number;
  /** The prompt that it really had, and its growth over the previous one. */
  prompt: number;
  growth: number;
  output: number;
  /** The uncached tokens that it was billed as plain input; Infinity if no cache write is billed. */
  plainInput: number;
  /** Milliseconds since the previous request was sent; Infinity after a change of model. */
  pauseMs: number;
  lifetimeMs: number;
  cacheRead: number;
  /** The tokens of the previous prompt that it did not read; null if it found the cache cold. */
  shortfall: number | null;
  /** `restart`: the context was reset in a way that no threshold changes. `compaction`: a threshold reset it. */
  reset: "restart" | "compaction" | null;
}

export interface ThreadHistory {
  isSubagent: boolean;
  steps: ReplayStep[];
  /** The system prompt and tools, with which each context begins. */
  fixedPrompt: number;
  requests: number;
  measuredUsd: number;
  /** Requests that no setting changes, and web searches. */
  fixedUsd: number;
  /** The automatic compactions that it really had. */
  compactions: { contextBefore: number; stepIndex: number; summaryTokens: number | null }[];
}

/** A context that shrinks to less than this share was reset. */
const RESTART_PROMPT_SHARE = 0.7;

export function buildThreadHistory(
  thread: Thread,
  requests: PricedRequest[],
  compactionRows: CompactionRow[],
): ThreadHistory {
  const history: ThreadHistory = {
    isSubagent: thread.parent !== null,
    steps: [],
    fixedPrompt: 0,
    requests: 0,
    measuredUsd: 0,
    fixedUsd: 0,
    compactions: [],
  };
  const billsWrites = requests.some(({ row: { tokens } }) => tokens.cacheWrite5m + tokens.cacheWrite1h > 0);
  let previous: { row: RequestRow; index: number; lifetime: ContextState["lifetime"] } | undefined;
  let summary = { usd: 0, tokens: 0 };
  for (const [index, { row, counted, price: listedPrice }] of requests.entries()) {
    const price = counted ? listedPrice : null;
    const usd = price ? computeUsd(row, price) : 0;
    history.measuredUsd += usd;
    if (price) history.requests++;
    if (row.chain === "compaction") summary = { usd: summary.usd + usd, tokens: row.tokens.output };
    else if (row.chain !== "main" || row.context === 0) history.fixedUsd += usd;
    if (row.chain !== "main" || row.context === 0) continue;

    const prompt = getBilledPromptSize(row);
    const previousPrompt = history.steps.at(-1)?.prompt ?? 0;
    const previousIndex = previous?.index ?? Infinity;
    const compaction = compactionRows.find(({ nextRequest }) => nextRequest > previousIndex && nextRequest <= index);
    const hasShrunk = prompt < RESTART_PROMPT_SHARE * previousPrompt;
    const reset = !previous
      ? "restart"
      : compaction && !compaction.manual
        ? "compaction"
        : compaction || hasShrunk
          ? "restart"
          : null;
    if (reset === "compaction") {
      const contextBefore = compaction?.contextBefore ?? previous?.row.context ?? 0;
      history.compactions.push({
        contextBefore,
        stepIndex: history.steps.length,
        summaryTokens: summary.tokens || null,
      });
    } else history.fixedUsd += summary.usd;
    summary = { usd: 0, tokens: 0 };

    const { cacheRead, input, output } = row.tokens;
    const cachedPrompt = Math.min(prompt, previousPrompt);
    const lifetime = inferCacheLifetime(row, previous?.lifetime);
    history.fixedUsd += row.webSearches * (price?.webSearch ?? 0);
    history.fixedPrompt = Math.min(history.fixedPrompt || Infinity, prompt);
    history.steps.push({
      price,
      scale: price ? getSurchargeMultiplier(row, price) / 1e6 : 0,
      prompt,
      growth: reset ? 0 : prompt - previousPrompt,
      output,
      plainInput: billsWrites ? input : Infinity,
      pauseMs: previous?.row.model === row.model ? Math.max(0, row.sentAt - previous.row.sentAt) : Infinity,
      lifetimeMs: LIFETIME_MS[lifetime],
      cacheRead,
      shortfall:
        reset === "compaction" ? 0 : cacheRead < cachedPrompt / 2 ? null : Math.max(0, cachedPrompt - cacheRead),
      reset,
    });
    previous = { row, index, lifetime };
  }
  history.fixedUsd += summary.usd;
  return history;
}
