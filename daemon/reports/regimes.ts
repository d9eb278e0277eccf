import type { Regimes } from "../../proto/reports.ts";
import { toIsoString } from "../base/clock.ts";
import { createScopeFilter, toRegimeChange } from "../regimes/changes.ts";
import { summarizeRegimeChanges } from "../regimes/window.ts";
import type { ModelRun, SessionIndexEntry } from "../store/tables/session-index.ts";
import type { Selection } from "./fold/selection.ts";

/** The changes in a window, and the regime at its end of each project that was active in it. */
export function buildRegimesReport(selection: Selection, now: number): Pick<Regimes, "changes" | "current"> {
  const { regimeChanges, window } = selection;
  const scopes = new Map<
    string,
    Pick<SessionIndexEntry, "agent"> & { project: string; firstAt: number; run: ModelRun }
  >();
  for (const { agent, cwd: project, runs } of selection.sessions) {
    if (project === null || !selection.matchesScope(agent, project)) continue;
    for (const run of runs.filter(([, , firstAt]) => firstAt < window.until)) {
      const known = scopes.get(agent + project);
      const firstAt = Math.min(run[2], known?.firstAt ?? Infinity);
      scopes.set(agent + project, { agent, project, firstAt, run: known && known.run[3] > run[3] ? known.run : run });
    }
  }
  const active = [...scopes.values()].filter(({ run }) => run[3] >= window.since).sort((a, b) => b.run[3] - a.run[3]);
  return {
    changes: regimeChanges
      .filter(({ at }) => selection.isInTimeWindow(at))
      .reverse()
      .map(toRegimeChange),
    current: active.map(({ agent, project, firstAt, run }) => {
      const isInScope = createScopeFilter([{ agent, cwd: project }]);
      const projectChanges = regimeChanges.filter((regimeChange) =>
        isInScope(regimeChange.agent, regimeChange.project),
      );
      const getLatestValue = (kind: string) =>
        projectChanges.findLast((regimeChange) => regimeChange.kind === kind && regimeChange.at < window.until)?.to;
      const first = { at: firstAt, kind: "mark", agent, project, what: "" } as const;
      const { since, young } = summarizeRegimeChanges(
        [first, ...projectChanges.filter(({ at }) => at > firstAt)],
        window,
        now,
      );
      return {
        agent,
        project,
        model: getLatestValue("model") ?? run[0],
        version: getLatestValue("version") ?? run[1],
        since: since ?? toIsoString(firstAt),
        young,
      };
    }),
  };
}
