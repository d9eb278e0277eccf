import type { Env } from "../../../proto/home.ts";
import type { Filter } from "../../../proto/usage.ts";
import { createBaselinesFold } from "../../reports/baselines.ts";
import { createBatchingFold } from "../../reports/batching.ts";
import { createBreakdownFold } from "../../reports/breakdown.ts";
import { createUncachedInputFold } from "../../reports/cache.ts";
import { createToolResultCostFold } from "../../reports/carry.ts";
import { DEFAULT_TOP } from "../../reports/fold/ranking.ts";
import { Selection } from "../../reports/fold/selection.ts";
import type { Fold } from "../../reports/fold/trace.ts";
import { foldSelectedThreads } from "../../reports/fold/trace.ts";
import { createSessionJoinFold, DEFAULT_MAX_JOIN_TOKENS } from "../../reports/join.ts";
import { buildOverviewReport } from "../../reports/overview.ts";
import { createSessionSplitFold, DEFAULT_EXCESSES } from "../../reports/split.ts";
import { DEFAULT_REREAD_TOKENS } from "../../routing/workload-model.ts";
import type { ReadContext } from "../../store/context.ts";

// The reports that are one fold over the selected threads, in the form that `runScan` takes.

const getHandoffOverhead = ({ settings }: ReadContext) => ({
  note: settings.guessNoteTokens,
  reread: DEFAULT_REREAD_TOKENS,
});

const createReportScan =
  <Options, Body>(createFold: (options: Options, context: ReadContext, selection: Selection) => Fold<Body>) =>
  (context: ReadContext, query: Filter & Options, importing: boolean) => {
    const selection = new Selection(context, query);
    const fold = createFold(query, context, selection);
    const total = foldSelectedThreads(context, selection, fold);
    return { ...selection.buildReportHeader(importing), total, ...fold.finish(total) };
  };

export const REPORT_SCANS = {
  breakdown: createReportScan(({ top = DEFAULT_TOP }: { top?: number }) => createBreakdownFold(top)),
  carry: createReportScan(({ top = DEFAULT_TOP }: { top?: number }) => createToolResultCostFold(top)),
  cache: createReportScan(() => createUncachedInputFold()),
  batching: createReportScan(({ top = DEFAULT_TOP }: { top?: number }) => createBatchingFold(top)),
  split: createReportScan(({ excess }: { excess?: number }, context) =>
    createSessionSplitFold(excess === undefined ? DEFAULT_EXCESSES : [excess], getHandoffOverhead(context)),
  ),
  join: createReportScan(({ light = DEFAULT_MAX_JOIN_TOKENS, top = DEFAULT_TOP }: { light?: number; top?: number }) =>
    createSessionJoinFold(light, top),
  ),
  baselines: createReportScan((_, context, selection) => createBaselinesFold(context, selection)),
  overview(context: ReadContext, query: Filter, importing: boolean, env: Env) {
    const selection = new Selection(context, query);
    const overview = buildOverviewReport(context, env, selection, getHandoffOverhead(context));
    return { ...selection.buildReportHeader(importing), ...overview };
  },
};
