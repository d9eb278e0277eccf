import type { Breakdown } from "../../proto/reports.ts";
import { toIsoString } from "../base/clock.ts";
import { roundFloatError } from "../base/statistics.ts";
import { computeUsd } from "../pricing/cost.ts";
import { CharsPerTokenEstimator } from "./chars-per-token.ts";
import { Ranking } from "./fold/ranking.ts";
import { addCostAndUsd, type Fold, getCostSortKey, type TraceStep, toCostShare } from "./fold/trace.ts";

type Measured = Breakdown["measured"];

/** Output tokens by what they were for, and their cost. */
const createOutputTotals = () => ({
  thinking: { tokens: 0, cost: 0, usd: 0 },
  replies: { tokens: 0, cost: 0, usd: 0 },
  toolCalls: { tokens: 0, cost: 0, usd: 0 },
  unknown: { tokens: 0, cost: 0, usd: 0 },
});
type Output = ReturnType<typeof createOutputTotals>;

/** Output by kind, calls by tool, and the most expensive requests. */
export function createBreakdownFold(
  top: number,
  fits = new CharsPerTokenEstimator(),
): Fold<Pick<Breakdown, "measured" | "modelled">> {
  const output = createOutputTotals();
  /** Requests whose thinking has neither a count nor a text. They are split once their model's fit is known. */
  const hidden = new Map<string, TraceStep[]>();
  const tools = new Map<string, Measured["tools"][number]>();
  const largest = new Ranking<Measured["largest"][number]>(top);
  let reportedThinking = 0;

  return {
    needsCalls: true,
    needsFullHistory: true,
    add(trace) {
      fits.add(trace);
      for (const step of trace.steps) {
        const { counted, row, cost, calls } = step;
        if (!counted) continue;
        reportedThinking += Math.min(row.tokens.output, row.thinkingTokens ?? 0);
        if (row.thinkingHidden && row.thinkingTokens === null)
          hidden.getOrInsertComputed(row.model, () => []).push(step);
        else addOutputByKind(output, step, row.thinkingTokens);
        const usd = step.price && roundFloatError(computeUsd(row, step.price));
        largest.add(getCostSortKey({ cost, usd }), () => {
          const { at, model, context, tokens } = row;
          return {
            at: toIsoString(at),
            session: trace.session.id,
            model,
            context,
            output: tokens.output,
            cost: roundFloatError(cost),
            usd,
          };
        });
        for (const { name, ok, resultBytes } of calls) {
          const tool = tools.getOrInsertComputed(name, () => ({ tool: name, calls: 0, failed: 0, resultBytes: 0 }));
          tool.calls++;
          if (ok === false) tool.failed++;
          tool.resultBytes += resultBytes ?? 0;
        }
      }
    },
    finish(total) {
      const all = structuredClone(output);
      const usedFits = Array.from(hidden, ([model, steps]) => {
        const fit = fits.getFit(model);
        for (const step of steps) {
          const { tokens, replyBytes, toolBytes } = step.row;
          addOutputByKind(all, step, Math.max(0, tokens.output - (replyBytes + toolBytes) / fit.charsPerToken));
        }
        return fit;
      });
      const toOutputShare = (name: keyof Output) => ({
        tokens: roundFloatError(all[name].tokens),
        ...toCostShare(all[name], total),
      });
      return {
        measured: {
          tools: [...tools.values()].sort((a, b) => b.calls - a.calls || a.tool.localeCompare(b.tool)),
          largest: largest.listTop(),
          reportedThinking,
        },
        modelled: {
          ...{
            thinking: toOutputShare("thinking"),
            replies: toOutputShare("replies"),
            toolCalls: toOutputShare("toolCalls"),
          },
          unknown: toOutputShare("unknown"),
          fits: usedFits,
        },
      };
    },
  };
}

/** Uses `thinkingTokens` if it is not null, and splits the remaining output by bytes. */
function addOutputByKind(totals: Output, { row, weights, unitUsd }: TraceStep, thinkingTokens: number | null): void {
  const addOutputTokensAndCost = (part: Output["thinking"], tokens: number) => {
    part.tokens += tokens;
    addCostAndUsd(part, tokens * weights.output, { unitUsd });
  };
  const knownThinking = Math.min(row.tokens.output, thinkingTokens ?? 0);
  const rest = row.tokens.output - knownThinking;
  const thinkingBytes = thinkingTokens === null ? row.thinkingBytes : 0;
  const bytes = thinkingBytes + row.replyBytes + row.toolBytes;
  const perByte = bytes > 0 ? rest / bytes : 0;
  addOutputTokensAndCost(totals.thinking, knownThinking + thinkingBytes * perByte);
  addOutputTokensAndCost(totals.replies, row.replyBytes * perByte);
  addOutputTokensAndCost(totals.toolCalls, row.toolBytes * perByte);
  if (bytes === 0) addOutputTokensAndCost(totals.unknown, rest);
}
