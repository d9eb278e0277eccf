import type { Client } from "pg";
import { ReckonError } from "../../proto/error.ts";

export const BUCKET_SECONDS = 900;

/** The columns by which requests are filtered and grouped. */
export const KEY_COLUMNS = "machine_id, agent, session, repository, branch, pr, label, lane, task, model";
const AMOUNTS = ["input", "cache_read", "cache_write_5m", "cache_write_1h", "output", "cost"];

/** Request rows as `usage_sums` holds them. `sign` is 1 to add them, and -1 to take them out. */
export const buildSumSelectSql = (table: string, sign = 1): string => `
  SELECT to_timestamp(floor(extract(epoch FROM at) / ${BUCKET_SECONDS}) * ${BUCKET_SECONDS}) AS bucket, ${KEY_COLUMNS},
    ${sign} AS requests, ${sign} * (usd IS NULL)::int AS unpriced, ${sign} * lower_bound::int AS lower_bounds,
    ${AMOUNTS.map((name) => `${sign} * ${name} AS ${name}`).join(", ")}, ${sign} * coalesce(usd, 0) AS usd
  FROM ${table}`;

export const SUM_COLUMNS = ["requests", "unpriced", "lower_bounds", ...AMOUNTS, "usd"];

const buildSumTriggerSql = (event: string, transitionTables: string, changes: string) => `
  CREATE FUNCTION reckon.sum_after_${event}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO reckon.usage_sums AS s
    SELECT bucket, md5(ROW(${KEY_COLUMNS})::text)::uuid, ${KEY_COLUMNS}, ${SUM_COLUMNS.map((name) => `sum(${name})`).join(", ")}
    FROM (${changes}) changes GROUP BY bucket, ${KEY_COLUMNS}
    ON CONFLICT (bucket, key) DO UPDATE SET ${SUM_COLUMNS.map((name) => `${name} = s.${name} + excluded.${name}`).join(", ")};
    RETURN NULL;
  END $$;
  CREATE TRIGGER sum_after_${event} AFTER ${event} ON reckon.request_rows REFERENCING ${transitionTables}
    FOR EACH STATEMENT EXECUTE FUNCTION reckon.sum_after_${event}();`;

const KEY_DEFINITIONS = `machine_id uuid NOT NULL, agent text, session text, repository text, branch text, pr text,
  label text, lane text, task text, model text NOT NULL`;
const TOKEN_DEFINITIONS =
  "input bigint, cache_read bigint, cache_write_5m bigint, cache_write_1h bigint, output bigint";

/** Step N takes the schema to version N + 1. A released step never changes. */
const MIGRATIONS = [
  `
  CREATE TABLE reckon.machine_rows (id uuid PRIMARY KEY, name text NOT NULL, user_name text NOT NULL, synced_at timestamptz);
  -- What the server holds of each machine's threads, tasks and trials.
  CREATE TABLE reckon.digests (machine_id uuid, key text, digest text NOT NULL, PRIMARY KEY (machine_id, key));
  CREATE TABLE reckon.request_rows (
    id text PRIMARY KEY, thread text NOT NULL, at timestamptz NOT NULL, ${KEY_DEFINITIONS},
    ${TOKEN_DEFINITIONS}, cost numeric, usd numeric, lower_bound boolean NOT NULL);
  CREATE INDEX ON reckon.request_rows (at);
  CREATE INDEX ON reckon.request_rows (thread);
  -- Every time zone's midnight falls on a quarter of an hour, so these sums give any zone's days.
  CREATE TABLE reckon.usage_sums (
    bucket timestamptz, key uuid, ${KEY_DEFINITIONS}, requests int, unpriced int, lower_bounds int,
    ${TOKEN_DEFINITIONS}, cost numeric, usd numeric, PRIMARY KEY (bucket, key));
  ${buildSumTriggerSql("insert", "NEW TABLE AS added", buildSumSelectSql("added"))}
  ${buildSumTriggerSql("delete", "OLD TABLE AS removed", buildSumSelectSql("removed", -1))}
  ${buildSumTriggerSql("update", "OLD TABLE AS removed NEW TABLE AS added", `${buildSumSelectSql("added")} UNION ALL ${buildSumSelectSql("removed", -1)}`)}
  CREATE TABLE reckon.task_rows (
    machine_id uuid, id text, agent text, repository text, branch text, lane text, label text, state text, outcome text,
    route text, routed_at timestamptz, finished_at timestamptz, model text, requests int, cost numeric, usd numeric,
    lower_bound boolean, PRIMARY KEY (machine_id, id));
  CREATE TABLE reckon.trial_rows (
    machine_id uuid, id text, agent text, setting text, value_before bigint, value_after bigint, state text,
    applied_at timestamptz, randomised boolean, saved_usd numeric, control jsonb, treated jsonb, PRIMARY KEY (machine_id, id));

  CREATE VIEW reckon.machines AS
    SELECT id AS machine_id, user_name, synced_at,
      name || CASE WHEN count(*) OVER (PARTITION BY name) > 1 THEN ' (' || left(id::text, 8) || ')' ELSE '' END AS machine
    FROM reckon.machine_rows;
  CREATE VIEW reckon.requests AS
    SELECT id, at, machine, user_name, ${KEY_COLUMNS}, ${AMOUNTS.join(", ")}, usd, lower_bound
    FROM reckon.request_rows JOIN reckon.machines USING (machine_id);
  CREATE VIEW reckon.usage AS
    SELECT bucket AS at, machine, user_name, ${KEY_COLUMNS}, ${SUM_COLUMNS.join(", ")}
    FROM reckon.usage_sums JOIN reckon.machines USING (machine_id) WHERE requests > 0;
  CREATE VIEW reckon.tasks AS SELECT machine, user_name, t.* FROM reckon.task_rows t JOIN reckon.machines USING (machine_id);
  CREATE VIEW reckon.trials AS SELECT machine, user_name, t.* FROM reckon.trial_rows t JOIN reckon.machines USING (machine_id);`,
];

const WRITE_LOCK = 7465;

/** An advisory lock serializes writers, which rules out deadlocks. A writer that idles for 20 s is disconnected. */
export async function runInWriteTransaction(client: Client, write: () => Promise<void>): Promise<void> {
  await client.query(
    `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '20s'; SELECT pg_advisory_xact_lock(${WRITE_LOCK})`,
  );
  await write();
  await client.query("COMMIT");
}

/** 0 if there is no schema yet. Throws if it is newer than this code. */
export async function readSchemaVersion(client: Client): Promise<number> {
  const { rowCount } = await client.query(
    "SELECT FROM pg_tables WHERE schemaname = 'reckon' AND tablename = 'migrations'",
  );
  const version = rowCount ? (await client.query("SELECT max(version) FROM reckon.migrations")).rows[0].max : 0;
  if (version > MIGRATIONS.length)
    throw new ReckonError("conflict", `the team's database has schema version ${version}; upgrade reckon`);
  return version;
}

export async function migrateSchema(client: Client): Promise<void> {
  if ((await readSchemaVersion(client)) === MIGRATIONS.length) return;
  await runInWriteTransaction(client, async () => {
    const version = await readSchemaVersion(client);
    // Even with IF NOT EXISTS, creating a schema needs a right that its owner may lack.
    if (!(await client.query("SELECT FROM pg_namespace WHERE nspname = 'reckon'")).rowCount)
      await client.query("CREATE SCHEMA reckon");
    if (version === 0) await client.query("CREATE TABLE reckon.migrations (version int PRIMARY KEY)");
    for (const [index, step] of [...MIGRATIONS.entries()].slice(version))
      await client.query(`${step} INSERT INTO reckon.migrations VALUES (${index + 1})`);
  });
}
