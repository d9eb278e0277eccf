import type { Carry, CostShare } from "../../proto/reports.ts";
import { toIsoString } from "../base/clock.ts";
import { toProjectRelativePath } from "../base/paths.ts";
import { roundFloatError } from "../base/statistics.ts";
import type { CallRow } from "../model/rows.ts";
import { CharsPerTokenEstimator } from "./chars-per-token.ts";
import { Ranking } from "./fold/ranking.ts";
import type { Amounts } from "./fold/trace.ts";
import { addCostAndUsd, type Fold, getCostSortKey, type Trace, type TraceStep, toCostShare } from "./fold/trace.ts";

/** Characters x re-reads, and the same at the reads' weights. They become tokens once the fit is known. */
interface CarriedLoad extends Amounts {
  carried: number;
}

type CarriedResult = CarriedLoad & { call: CallRow; session: Trace["session"]; rereads: number };

/** A result of this many characters is large: about 5,000 tokens. */
export const LARGE_CHARS = 16_000;

/**
 * Calls `visit` for each call in a segment, with the number of counted requests that re-read its result and the sum of
 * their read weights. The request after a call writes its result; re-reading begins with the one after that.
 */
export function forEachCallWithRereads(
  segment: TraceStep[],
  visit: (call: CallRow, step: TraceStep, rereads: number, weight: number) => void,
) {
  let [rereads, weight] = [0, 0];
  for (let index = segment.length - 1; index >= 0; index--) {
    const step = segment[index];
    const reader = segment[index + 2];
    if (reader?.counted) {
      rereads++;
      weight += reader.weights.cacheRead;
    }
    if (step) for (const call of step.calls) visit(call, step, rereads, weight);
  }
}

/** What tool results cost by staying in the context. */
export function createToolResultCostFold(
  top: number,
  fits = new CharsPerTokenEstimator(),
): Fold<Pick<Carry, "modelled">> {
  const models = new Map<
    string,
    { tools: Map<string, CarriedLoad>; results: Ranking<CarriedResult>; large: Amounts }
  >();
  const createModelTotals = () => ({
    tools: new Map<string, CarriedLoad>(),
    results: new Ranking<CarriedResult>(top),
    large: { cost: 0, usd: 0 },
  });

  return {
    needsCalls: true,
    // The fit is made on all history, so that a result has the same size in every window.
    needsFullHistory: true,
    add(trace) {
      fits.add(trace);
      for (const segment of trace.segments) {
        forEachCallWithRereads(segment, (call, { row, unitUsd }, rereads, weight) => {
          const chars = call.resultBytes ?? 0;
          if (rereads === 0 || chars === 0) return;
          const model = models.getOrInsertComputed(row.model, createModelTotals);
          const tool = model.tools.getOrInsertComputed(call.name, () => ({ carried: 0, cost: 0, usd: 0 }));
          const carried = chars * rereads;
          const cost = chars * weight;
          tool.carried += carried;
          addCostAndUsd(tool, cost, { unitUsd });
          if (chars >= LARGE_CHARS) addCostAndUsd(model.large, cost, { unitUsd });
          model.results.add(cost, () => ({
            call,
            session: trace.session,
            rereads,
            carried,
            cost,
            usd: cost * unitUsd,
          }));
        });
      }
    },
    finish(total) {
      const convertToTokens = ({ carried, cost, usd }: CarriedLoad, charsPerToken = 1) => ({
        carried: roundFloatError(carried / charsPerToken),
        ...toCostShare({ cost: cost / charsPerToken, usd: usd / charsPerToken }, total),
      });
      const all = { carried: 0, cost: 0, usd: 0 };
      const large = { cost: 0, usd: 0 };
      const tools = new Map<string, CarriedLoad>();
      const results: Carry["modelled"]["results"] = [];
      for (const [name, model] of models) {
        const { charsPerToken } = fits.getFit(name);
        large.cost += model.large.cost / charsPerToken;
        large.usd += model.large.usd / charsPerToken;
        for (const [tool, load] of model.tools) {
          for (const sum of [all, tools.getOrInsertComputed(tool, () => ({ carried: 0, cost: 0, usd: 0 }))]) {
            sum.carried += load.carried / charsPerToken;
            sum.cost += load.cost / charsPerToken;
            sum.usd += load.usd / charsPerToken;
          }
        }
        for (const { call, session, rereads, ...load } of model.results.listTop()) {
          const tokens = roundFloatError((call.resultBytes ?? 0) / charsPerToken);
          const path = getCallTargetPath(call, session.cwd);
          results.push({
            at: toIsoString(call.at),
            session: session.id,
            tool: call.name,
            program: call.program,
            path,
            tokens,
            rereads,
            ...convertToTokens(load, charsPerToken),
          });
        }
      }
      const compareByCostDescending = (a: CostShare, b: CostShare) => getCostSortKey(b) - getCostSortKey(a);
      return {
        modelled: {
          ...convertToTokens(all),
          large: toCostShare(large, total),
          fits: [...models.keys()].sort().map((model) => fits.getFit(model)),
          tools: Array.from(tools, ([tool, load]) => ({ tool, ...convertToTokens(load) })).sort(
            compareByCostDescending,
          ),
          results: results.sort(compareByCostDescending).slice(0, top),
        },
      };
    },
  };
}

/** The first path that a call names. null for a secret file, or where only the command's text would tell. */
export function getCallTargetPath({ reads, searches, writes }: CallRow, cwd: string | null): string | null {
  const path = reads[0] ?? searches[0] ?? writes[0] ?? null;
  return path !== null && cwd !== null ? toProjectRelativePath(cwd, path) : path;
}
