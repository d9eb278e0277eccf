import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { DAY } from "../../../proto/duration.ts";
import { formatCompact, formatInteger, formatPercent } from "../../../proto/format.ts";
import type { Filter, UsageQuery } from "../../../proto/usage.ts";
import { SelectField } from "../components/controls.tsx";
import {
  EmptyState,
  FigureList,
  LoadedContent,
  Measured,
  Price,
  Section,
  Text,
  Time,
} from "../components/elements.tsx";
import type { GroupKey } from "../components/spend.tsx";
import { GROUP_NAMES, GroupTable, SpendChart, UsageCaveats } from "../components/spend.tsx";
import { api } from "../data/connection.ts";
import { addDays, isDateString, timeZone, toApiTime, toLocalDate } from "../data/dates.ts";
import { useLiveData } from "../data/live.ts";
import type { PageLocation, Parameters } from "../data/location.ts";
import { buildCurrentViewHref, buildHref, setUrlParameters } from "../data/location.ts";

const FILTER_KEYS = ["project", "agent", "model", "branch", "pr", "label"] as const;
const DEFAULT_ROW_COUNT = 15;
/** More days than this make bars too thin to read. */
const MAX_DAILY_SPAN_MS = 120 * DAY;

const listFilterKeys = ({ scope }: Parameters): GroupKey[] => [
  ...FILTER_KEYS,
  ...(scope === "team" ? (["machine", "user"] as const) : []),
];
const listGroupKeys = (parameters: Parameters): GroupKey[] => ["session", ...listFilterKeys(parameters)];
const loadUsage = ({ scope }: Parameters, query: UsageQuery) =>
  scope === "team" ? api.teamUsage(query) : api.usage(query);

/** The daemon validates each value, and its error is shown. */
const buildUsageFilter = (parameters: Parameters): Filter => ({
  ...Object.fromEntries(listFilterKeys(parameters).map((key) => [key, parameters[key]])),
  since: toApiTime(parameters.since),
  until: toApiTime(parameters.until),
});

export async function loadSpend(parameters: Parameters) {
  const filter = buildUsageFilter(parameters);
  const by = listGroupKeys(parameters).find((key) => key === parameters.by) ?? "project";
  const loadPeriodCells = async (period: string) =>
    (await loadUsage(parameters, { ...filter, by: `${period},${by}`, timeZone })).groups ?? [];
  let period: "day" | "week" = parameters.period === "week" ? "week" : "day";
  let [total, cells] = await Promise.all([loadUsage(parameters, { ...filter, by }), loadPeriodCells(period)]);
  if (!parameters.period && Date.parse(cells.at(-1)?.key ?? "") - Date.parse(cells[0]?.key ?? "") > MAX_DAILY_SPAN_MS) {
    period = "week";
    cells = await loadPeriodCells(period);
  }
  return { total, cells, period, by, groups: total.groups ?? [], parameters };
}

export function Explore({ parameters }: PageLocation) {
  const { rows, ...query } = parameters;
  const live = useLiveData(() => loadSpend(query), [query], { minIntervalMs: 3000 });
  const rowCount = Number(rows) || DEFAULT_ROW_COUNT;
  return (
    <>
      <FilterForm parameters={parameters} />
      <LoadedContent live={live}>
        {(spend) => {
          const { total, groups, period, by } = spend;
          if (total.lastActiveAt === null)
            return spend.parameters.scope === "team" ? <NoTeamUsage /> : <NoTranscripts />;
          if (total.requests === 0)
            return (
              <EmptyState>
                No requests match. The last session was active at <Time at={total.lastActiveAt} />.
              </EmptyState>
            );
          const { input, cacheRead, cacheWrite5m, cacheWrite1h, output } = total.tokens;
          const inputTokens = input + cacheRead + cacheWrite5m + cacheWrite1h;
          return (
            <>
              <FigureList
                of={[
                  ["Spent", <Price key="price" of={total} />],
                  ["Requests", <Measured key="requests">{formatInteger(total.requests)}</Measured>, "calls to a model"],
                  [
                    "Tokens in",
                    <Measured key="input">{formatCompact(inputTokens)}</Measured>,
                    `${formatPercent(cacheRead / (inputTokens || 1))} from the vendor's cache`,
                  ],
                  ["Tokens out", <Measured key="output">{formatCompact(output)}</Measured>],
                ]}
              />
              <UsageCaveats of={total} />
              <Section title="Over time" note="Select a bar to narrow the view to it.">
                <div class="controls">
                  <SelectField
                    name="Group by"
                    value={by}
                    options={listGroupKeys(parameters).map((key) => [key, GROUP_NAMES[key]])}
                    onChange={(by) => setUrlParameters({ by, rows: "" })}
                  />
                  <SelectField
                    name="Bars"
                    value={period}
                    options={[
                      ["day", "Days"],
                      ["week", "Weeks"],
                    ]}
                    onChange={(period) => setUrlParameters({ period })}
                  />
                </div>
                <SpendChart {...spend} />
              </Section>
              <Section title={`By ${GROUP_NAMES[by].toLowerCase()}`}>
                <GroupTable {...spend} rowCount={rowCount} />
                {rowCount < groups.length && (
                  <p>
                    <a class="button" href={buildCurrentViewHref({ rows: `${rowCount + 100}` })}>
                      Show more ({rowCount} of {formatInteger(groups.length)} shown)
                    </a>
                  </p>
                )}
              </Section>
            </>
          );
        }}
      </LoadedContent>
    </>
  );
}

export const NoTranscripts = () => (
  <EmptyState>
    No transcripts yet. Use a coding agent, and its cost appears here; <code>reckon health</code> shows where reckon
    looks.
  </EmptyState>
);

const NoTeamUsage = () => (
  <EmptyState>
    No machine has sent any usage yet. <code>reckon team sync</code> sends this machine's.
  </EmptyState>
);

function FilterForm({ parameters }: { parameters: Parameters }) {
  const { since, until, by, scope } = parameters;
  const today = toLocalDate(Date.now());
  const presets = { "7 days": addDays(today, -6), "30 days": addDays(today, -29), "All time": undefined };
  const teamStatus = useLiveData(() => api.teamStatus(), [], { minIntervalMs: 60_000 }).data;
  return (
    <search>
      {(teamStatus?.configured || scope === "team") && (
        <div class="controls">
          <SelectField
            name="Figures of"
            value={scope === "team" ? "team" : ""}
            options={[
              ["", "This machine"],
              ["team", "The team"],
            ]}
            onChange={(scope) => setUrlParameters({ scope, project: "" })}
          />
        </div>
      )}
      {scope === "team" && teamStatus?.error && (
        <p class="notice">
          This machine's last sync failed, so the team's figures may lack its usage: <Text>{teamStatus.error}</Text>
        </p>
      )}
      <div class="fields">
        <DateField name="From" date={since} onChange={(date) => setUrlParameters({ since: date })} />
        <DateField
          name="To"
          date={isDateString(until) ? addDays(until, -1) : undefined}
          onChange={(date) => setUrlParameters({ until: date && addDays(date, 1) })}
        />
        {listFilterKeys(parameters).map((key) => (
          <FilterField key={key} name={key} parameters={parameters} />
        ))}
      </div>
      <p class="presets">
        {Object.entries(presets).map(([name, start]) => (
          <a
            key={name}
            href={buildCurrentViewHref({ since: start, until: "" })}
            aria-current={start === since && !until}
          >
            {name}
          </a>
        ))}
        {listFilterKeys(parameters).some((key) => parameters[key]) && (
          <a href={buildHref("explore", { since, until, by, scope })}>Clear the filters</a>
        )}
      </p>
    </search>
  );
}

const DateField = ({
  name,
  date,
  onChange,
}: {
  name: string;
  date: string | undefined;
  onChange(date: string): void;
}) => (
  <label>
    {name}
    <input
      type="date"
      value={isDateString(date) ? date : ""}
      // While a year is being typed, the field holds dates such as 0002-09-21.
      onChange={({ currentTarget: { value } }) => !value.startsWith("0") && onChange(value)}
    />
  </label>
);

/** Its suggestions cost a query, so they load when it gets the focus. */
function FilterField({ name, parameters }: { name: GroupKey; parameters: Parameters }) {
  const [suggestions, setSuggestions] = useState<string[]>([]);
  const loadSuggestions = () =>
    loadUsage(parameters, { ...buildUsageFilter({ ...parameters, [name]: undefined }), by: name }).then(
      ({ groups = [] }) => setSuggestions(groups.flatMap(({ key }) => key ?? [])),
      () => setSuggestions([]),
    );
  const input = useRef<HTMLInputElement>(null);
  // The field is not controlled, so that a live update does not erase what is being typed.
  useLayoutEffect(() => {
    if (input.current) input.current.value = parameters[name] ?? "";
  }, [parameters[name]]);
  return (
    <label>
      {GROUP_NAMES[name]}
      <input
        ref={input}
        list={`${name}-suggestions`}
        placeholder="All"
        onFocus={loadSuggestions}
        onChange={({ currentTarget }) => setUrlParameters({ [name]: currentTarget.value.trim() })}
      />
      <datalist id={`${name}-suggestions`}>
        {suggestions.map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </label>
  );
}
