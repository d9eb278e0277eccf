import type { Env } from "../../../proto/home.ts";
import { addMark, removeMark } from "../../regimes/marks.ts";
import { compareTimeWindows } from "../../reports/compare.ts";
import { Selection } from "../../reports/fold/selection.ts";
import { addLabelRule, listLabelRules, removeLabelRules } from "../../reports/label-rules.ts";
import { buildRegimesReport } from "../../reports/regimes.ts";
import { buildSessionReport } from "../../reports/session-report.ts";
import { runUsageQuery } from "../../reports/usage-query.ts";
import { resolveSessionId } from "../../sessions/session-prefix.ts";
import type { ReadContext } from "../../store/context.ts";
import type { Application } from "../application.ts";
import { REPORT_SCANS } from "../scans/reports.ts";
import type { Handlers } from "./types.ts";

/** Checking the agents' configuration takes longer than a usage query, so a check this recent is reused. */
const MAX_CONFIGURATION_AGE_MS = 1000;

export function createReportHandlers({ getContext, env, tailer, tasks, configurationMonitor }: Application) {
  const createReportHandler =
    <Query, Report>(scan: (context: ReadContext, query: Query, importing: boolean, env: Env) => Report) =>
    (query: Query) => {
      configurationMonitor.recordConfigurationChanges();
      return getContext().runScan(scan, query, tailer.importing, { ...env });
    };

  return {
    usage(query) {
      configurationMonitor.recordConfigurationChanges(MAX_CONFIGURATION_AGE_MS);
      return runUsageQuery(getContext(), query, tailer.importing);
    },
    overview: createReportHandler(REPORT_SCANS.overview),
    breakdown: createReportHandler(REPORT_SCANS.breakdown),
    carry: createReportHandler(REPORT_SCANS.carry),
    cache: createReportHandler(REPORT_SCANS.cache),
    batching: createReportHandler(REPORT_SCANS.batching),
    split: createReportHandler(REPORT_SCANS.split),
    join: createReportHandler(REPORT_SCANS.join),
    baselines: createReportHandler(REPORT_SCANS.baselines),
    regimes(query) {
      configurationMonitor.recordConfigurationChanges();
      const selection = new Selection(getContext(), query);
      return { ...selection.buildReportHeader(tailer.importing), ...buildRegimesReport(selection, getContext().now) };
    },
    compare: createReportHandler(compareTimeWindows),
    async sessionReport(_, prefix) {
      const sessionId = resolveSessionId(getContext().store, prefix, "id");
      if (tailer.isBehind) await tasks.getSession(sessionId);
      return getContext().runScan(buildSessionReport, sessionId);
    },
    labelRules: () => listLabelRules(getContext()),
    addLabelRule: (rule) => addLabelRule(getContext(), rule),
    removeLabelRules: (_, label) => removeLabelRules(getContext(), label),
    unmark: (_, text) => removeMark(getContext(), text),
    mark: (request) => addMark(getContext(), request),
  } satisfies Partial<Handlers>;
}
