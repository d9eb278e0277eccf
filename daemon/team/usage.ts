import { isAbsolute } from "node:path";
import type { Client } from "pg";
import { GROUPINGS } from "../../proto/constants.ts";
import { ReckonError } from "../../proto/error.ts";
import { getPricedUsd } from "../../proto/format.ts";
import type { TeamUsage, TeamUsageQuery } from "../../proto/team.ts";
import type { Usage } from "../../proto/usage.ts";
import { toIsoString } from "../base/clock.ts";
import { roundFloatError, sumBy } from "../base/statistics.ts";
import { getNonMeteredBillingKind } from "../model/billing.ts";
import { matchesModelFilter } from "../pricing/model-id.ts";
import { resolveUnscopedTimeWindow } from "../regimes/window.ts";
import { Attribution } from "../reports/fold/attribution.ts";
import { isTimeGrouping, parseGroupings } from "../reports/group-keys.ts";
import type { ReadContext } from "../store/context.ts";
import { BUCKET_SECONDS, buildSumSelectSql, KEY_COLUMNS, readSchemaVersion, SUM_COLUMNS } from "./schema.ts";

const TEAM_GROUPINGS = [...GROUPINGS, "machine", "user"] as const;
const BUCKET_MS = BUCKET_SECONDS * 1000;

/** Sums for one model and pair of keys. */
type SumRow = { key: string | null; second_key: string | null; model: string } & Record<string, string | number | null>;

export async function queryTeamUsage(client: Client, context: ReadContext, query: TeamUsageQuery): Promise<TeamUsage> {
  const groupings = parseGroupings(query.by, TEAM_GROUPINGS);
  const window = resolveUnscopedTimeWindow(context, query);
  const [since, until] = [query.since && toIsoString(window.since), query.until && toIsoString(window.until)];
  const header = { since: since ?? null, until: until ?? null };
  if ((await readSchemaVersion(client)) === 0)
    return { ...sumRowsToUsage([]), ...header, lastActiveAt: null, ...(groupings.length > 0 && { groups: [] }) };

  const values: unknown[] = [];
  const bindParameter = (value: unknown) => `$${values.push(value)}`;
  const [firstKey = "NULL::text", secondKey = "NULL::text"] = groupings.map((by) =>
    buildGroupKeySql(by, query.timeZone, bindParameter),
  );
  const conditions = await buildFilterConditions(client, context, query, bindParameter);
  // Whole quarters of an hour come from the sums, and the window's two ends from the requests.
  const bindTime = (at: number | null, unbounded: string) =>
    `${bindParameter(at === null ? unbounded : toIsoString(at))}::timestamptz`;
  const [start, end] = [
    bindTime(since ? window.since : null, "-infinity"),
    bindTime(until ? window.until : null, "infinity"),
  ];
  const sumsStart = bindTime(since ? Math.ceil(window.since / BUCKET_MS) * BUCKET_MS : null, "-infinity");
  const sumsEnd = bindTime(until ? Math.floor(window.until / BUCKET_MS) * BUCKET_MS : null, "infinity");
  await client.query("SET jit = off; SET DateStyle = ISO");
  const { rows } = await client.query<SumRow>(
    `SELECT ${firstKey} AS key, ${secondKey} AS second_key, model, ${SUM_COLUMNS.map((name) => `sum(${name}) AS ${name}`).join(", ")}
     FROM (
       SELECT bucket, ${KEY_COLUMNS}, ${SUM_COLUMNS.join(", ")} FROM reckon.usage_sums
       WHERE bucket >= ${sumsStart} AND bucket < ${sumsEnd}
       UNION ALL ${buildSumSelectSql("reckon.request_rows")}
       WHERE at >= ${start} AND at < least(${sumsStart}, ${end}) OR at >= greatest(${sumsEnd}, ${sumsStart}) AND at < ${end}
     ) sums JOIN reckon.machines USING (machine_id)
     WHERE ${["TRUE", ...conditions].join(" AND ")} GROUP BY 1, 2, 3 HAVING sum(requests) > 0`,
    values,
  );
  const selected = rows.filter(({ model }) => query.model === undefined || matchesModelFilter(query.model, model));
  const [{ latest }] = (await client.query("SELECT max(bucket) AS latest FROM reckon.usage_sums")).rows;
  const total = { ...sumRowsToUsage(selected), ...header, lastActiveAt: latest?.toISOString() ?? null };
  if (groupings.length === 0) return total;

  const groups = Array.from(
    Map.groupBy(selected, (row) => JSON.stringify([row.key, row.second_key])).values(),
    (group) => ({
      key: group[0]?.key ?? null,
      ...(groupings.length > 1 && { secondKey: group[0]?.second_key ?? null }),
      ...sumRowsToUsage(group),
    }),
  );
  const isByTime = isTimeGrouping(groupings[0]);
  groups.sort((a, b) => (isByTime ? `${a.key}`.localeCompare(`${b.key}`) : 0) || getPricedUsd(b) - getPricedUsd(a));
  return { ...total, groups };
}

type Bind = (value: unknown) => string;

function buildGroupKeySql(
  by: (typeof TEAM_GROUPINGS)[number],
  timeZone: string | undefined,
  bindParameter: Bind,
): string {
  if (by !== "day" && by !== "week" && by !== "month")
    return by === "project" ? "repository" : by === "user" ? "user_name" : by;
  const zone = timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  // As text, PostgreSQL would read an offset with the opposite sign.
  const localTime = `bucket AT TIME ZONE ${bindParameter(zone)}::${/^[+-]/.test(zone) ? "interval" : "text"}`;
  return `left(date_trunc('${by}', ${localTime})::date::text, ${by === "month" ? 7 : 10})`;
}

async function buildFilterConditions(
  client: Client,
  { store }: ReadContext,
  query: TeamUsageQuery,
  bindParameter: Bind,
): Promise<string[]> {
  const { agent, branch, lane, label, task, user, machine, project, pr, session } = query;
  /** The one value of `column` that the user's text stands for. */
  async function queryUniqueValue(field: string, column: string, condition: string, text: string): Promise<string> {
    const { rows } = await client.query(
      `SELECT DISTINCT ${column} AS value FROM reckon.usage_sums WHERE ${condition} LIMIT 10`,
      [text],
    );
    const choices = rows.map(({ value }) => value);
    if (choices.length > 1)
      throw new ReckonError("invalid", `${field}: several fit; give one of ${choices.join(", ")}`);
    if (choices.length === 0) throw new ReckonError("not_found", `${field}: the team has none of that name`);
    return choices[0];
  }
  const projectName =
    project && isAbsolute(project) ? (new Attribution(store).projects.get(project).repository ?? "/") : project;
  const exact = {
    ...{ agent, branch, lane, label, task, user_name: user },
    repository:
      projectName &&
      (await queryUniqueValue(
        "project",
        "repository",
        "lower($1) IN (lower(repository), lower(split_part(repository, '/', 2)))",
        projectName,
      )),
    pr:
      pr &&
      (await queryUniqueValue("pr", "pr", "$1 IN (pr, split_part(pr, '#', 2), '#' || split_part(pr, '#', 2))", pr)),
    session: session && (await queryUniqueValue("session", "session", "starts_with(session, $1)", session)),
  };
  return [
    ...Object.entries(exact).flatMap(([column, value]) =>
      value === undefined ? [] : `${column} = ${bindParameter(value)}`,
    ),
    ...(machine === undefined
      ? []
      : [`${bindParameter(machine)} IN (machine, split_part(machine, ' (', 1), machine_id::text)`]),
  ];
}

function sumRowsToUsage(rows: SumRow[]): Usage {
  const sumColumn = (column: string) => sumBy(rows, (row) => Number(row[column]));
  const sumAndRoundColumn = (column: string) => roundFloatError(sumColumn(column));
  const listModels = (selected: SumRow[]) => [...new Set(selected.map(({ model }) => model))].sort();
  const unpricedModels = listModels(rows.filter((row) => Number(row.unpriced) > 0));
  const notBilledByToken = listModels(rows).flatMap((model) => {
    const billing = getNonMeteredBillingKind(model);
    return billing ? { model, billing } : [];
  });
  return {
    requests: sumColumn("requests"),
    tokens: {
      ...{
        input: sumColumn("input"),
        cacheRead: sumColumn("cache_read"),
        cacheWrite5m: sumColumn("cache_write_5m"),
      },
      ...{ cacheWrite1h: sumColumn("cache_write_1h"), output: sumColumn("output") },
    },
    cost: sumAndRoundColumn("cost"),
    usd: unpricedModels.length > 0 ? null : sumAndRoundColumn("usd"),
    lowerBound: sumAndRoundColumn("lower_bounds") > 0,
    ...(unpricedModels.length > 0 && {
      unpriced: { models: unpricedModels, requests: sumAndRoundColumn("unpriced"), restUsd: sumAndRoundColumn("usd") },
    }),
    ...(notBilledByToken.length > 0 && { notBilledByToken }),
  };
}
