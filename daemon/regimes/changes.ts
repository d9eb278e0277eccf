import type { Agent } from "../../proto/fields.ts";
import type { RegimeChange } from "../../proto/regime.ts";
import type { Settings } from "../../proto/settings.ts";
import { toIsoString } from "../base/clock.ts";
import { memoizeLast } from "../base/memoize-last.ts";
import type { RegimeChangeRecord } from "../model/regime.ts";
import { normalizeModelId } from "../pricing/model-id.ts";
import { MAX_KEY } from "../store/keys.ts";
import type { ReadonlyStore } from "../store/store.ts";
import type { SessionIndexEntry } from "../store/tables/session-index.ts";
import { detectValueSwitches, type UsagePeriod } from "./switches.ts";

/** Whether an agent's work in a project is in scope. null stands for every agent, or every project. */
export type ScopeFilter = (agent: Agent | null, project: string | null) => boolean;

/** Matches only these agents in these projects. */
export const createScopeFilter =
  (scopes: { agent: Agent; cwd: string | null }[]): ScopeFilter =>
  (changeAgent, changeProject) =>
    scopes.some(({ agent, cwd }) => (changeAgent ?? agent) === agent && (changeProject ?? cwd) === cwd);

/** Settings that cannot change what an agent does. */
const INERT_SETTINGS = new Set<string>([
  "secretPatterns",
  "prices",
  "autoTune",
  "tuneSchedule",
  "tuneTimeZone",
  "noteFolders",
  "dailyBudgetUsd",
  "weeklyBudgetUsd",
  "monthlyBudgetUsd",
] satisfies (keyof Settings)[]);

export const toRegimeChange = (regimeChange: RegimeChangeRecord): RegimeChange => ({
  ...regimeChange,
  at: toIsoString(regimeChange.at),
});

/** Every regime change in scope, oldest first. Reports, trials and claims all use this list. */
export function listRegimeChanges(store: ReadonlyStore, isInScope: ScopeFilter): RegimeChangeRecord[] {
  const edits = store.tuning
    .listEdits(0, MAX_KEY)
    .map(({ at, names }) => ({ at, names: names.filter((name) => !INERT_SETTINGS.has(name)) }))
    .filter(({ names }) => names.length > 0)
    .map(
      ({ at, names }): RegimeChangeRecord => ({
        at,
        kind: "settings",
        agent: null,
        project: null,
        what: names.join(", "),
      }),
    );
  const recorded = store.regimes
    .list()
    .map(({ regimeChange }) => regimeChange)
    .filter(({ agent, project }) => isInScope(agent, project));
  const switches = listCachedModelAndVersionChanges(store.sessionIndex.list()).filter(
    ({ agent, project }) => project !== null && isInScope(agent, project),
  );
  return [...switches, ...edits, ...recorded].sort((a, b) => a.at - b.at);
}

/** The store returns the same list of sessions until it has new lines. */
const listCachedModelAndVersionChanges = memoizeLast(listModelAndVersionChanges);

function listModelAndVersionChanges(sessionEntries: readonly SessionIndexEntry[]): RegimeChangeRecord[] {
  const scopes = new Map<
    string,
    { agent: Agent; project: string | null; model: UsagePeriod[]; version: UsagePeriod[] }
  >();
  // Of a model's several spellings, the shortest stands for all.
  const spellings = [...new Set(sessionEntries.flatMap(({ runs }) => runs.map(([model]) => model)))];
  const shortest = new Map(
    spellings.sort((a, b) => b.length - a.length).map((model) => [normalizeModelId(model), model]),
  );
  const names = new Map(spellings.map((model) => [model, shortest.get(normalizeModelId(model))]));
  for (const { agent, cwd: project, runs } of sessionEntries) {
    const scope = scopes.getOrInsertComputed(agent + project, () => ({ agent, project, model: [], version: [] }));
    const first = { model: scope.model.length, version: scope.version.length };
    for (const [model, version, from, to] of runs) {
      const values = { model: model === "unknown" ? null : names.get(model), version };
      for (const kind of ["model", "version"] as const) {
        const [value, periods] = [values[kind], scope[kind]];
        const lastPeriod = periods.length > first[kind] ? periods.at(-1) : undefined;
        if (lastPeriod && lastPeriod.value === value) lastPeriod.to = Math.max(lastPeriod.to, to);
        else if (value) periods.push({ value, from, to });
      }
    }
  }
  return [...scopes.values()].flatMap(({ agent, project, ...uses }) =>
    (["model", "version"] as const).flatMap((kind) =>
      detectValueSwitches(uses[kind]).map(({ at, from, to }) => ({
        at,
        kind,
        agent,
        project,
        from,
        to,
        what: `${from} to ${to}`,
      })),
    ),
  );
}
