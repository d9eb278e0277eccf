import type { Client } from "pg";
import type { Row, SyncRecord } from "./records.ts";
import { runInWriteTransaction } from "./schema.ts";

export interface Machine {
  id: string;
  name: string;
  user: string;
}

export interface PushBatch {
  /** All of one table. */
  records: SyncRecord[];
  rows: Row[];
  copyIds: string[];
}

const TABLES = { requests: "reckon.request_rows", tasks: "reckon.task_rows", trials: "reckon.trial_rows" };

/** A request stays with the machine that sent it first, which may revise it, unless another's copy has more output. */
const REPLACES_REQUEST =
  "excluded.output > stored.output OR excluded.output = stored.output AND excluded.machine_id = stored.machine_id";
const NULLABLE_KEYS = ["repository", "branch", "pr", "label", "lane", "task"];

/** A row that fails REPLACES_REQUEST only fills null columns. At equal output, a priced row wins over an unpriced one. */
function buildRequestUpdateSql(columns: string[]): string {
  const values = columns.map((name) => {
    const [added, stored] = [`excluded.${name}`, `stored.${name}`];
    const kept = NULLABLE_KEYS.includes(name) ? `coalesce(${stored}, ${added})` : stored;
    const merged = `CASE WHEN ${REPLACES_REQUEST} THEN ${added} ELSE ${kept} END`;
    if (name !== "usd" && name !== "cost") return merged;
    return `CASE WHEN excluded.output <> stored.output OR (excluded.usd IS NULL) = (stored.usd IS NULL) THEN ${merged}
      WHEN stored.usd IS NULL THEN ${added} ELSE ${stored} END`;
  });
  return `(${columns}) = (${values}) WHERE (${values}) IS DISTINCT FROM (${columns.map((name) => `stored.${name}`)})`;
}

/** PostgreSQL accepts neither a NUL nor half of a surrogate pair in text. */
const toPostgresJson = (rows: unknown[]) =>
  JSON.stringify(rows).replace(/\\\\|\\u(0000|d[89a-f]\w\w)/g, (escaped, unit) => (unit ? "\ufffd" : escaped));

export async function readDigests(client: Client, machineId: string): Promise<Map<string, string>> {
  const { rows } = await client.query("SELECT key, digest FROM reckon.digests WHERE machine_id = $1", [machineId]);
  return new Map(rows.map(({ key, digest }) => [key, digest]));
}

export async function upsertMachine(client: Client, { id, name, user }: Machine, syncedAt: Date | null): Promise<void> {
  await client.query(
    `INSERT INTO reckon.machine_rows AS stored VALUES ($1, $2, $3, $4)
     ON CONFLICT (id) DO UPDATE SET name = $2, user_name = $3, synced_at = coalesce($4, stored.synced_at)`,
    [id, name, user, syncedAt],
  );
}

/** The rows and their digests commit together, so a sync that is killed or repeated counts nothing twice. */
export function upsertBatchAndDigests(
  client: Client,
  machineId: string,
  { records, rows, copyIds }: PushBatch,
): Promise<void> {
  const table = records[0]?.table ?? "requests";
  const uniqueRows = new Map(rows.map((row) => [row.id, { ...row, machine_id: machineId }]));
  const columns = Object.keys({ ...rows[0], machine_id: machineId });
  return runInWriteTransaction(client, async () => {
    if (rows.length > 0)
      await client.query(
        `INSERT INTO ${TABLES[table]} AS stored SELECT * FROM json_populate_recordset(NULL::${TABLES[table]}, $1)
         ON CONFLICT (${table === "requests" ? "id" : "machine_id, id"})
         DO UPDATE SET ${table === "requests" ? buildRequestUpdateSql(columns) : columns.map((name) => `${name} = excluded.${name}`)}`,
        [toPostgresJson([...uniqueRows.values()])],
      );
    const keys = records.map(({ key }) => key);
    // A thread loses a request that turns out to be a copy, or that was sent by its position before it had an id.
    if (table === "requests")
      await client.query(
        `DELETE FROM reckon.request_rows WHERE machine_id = $1 AND thread = ANY($2) AND id NOT IN (SELECT unnest($3::text[]))
         AND (id LIKE '%:%' OR id IN (SELECT unnest($4::text[])))`,
        [machineId, keys, [...uniqueRows.keys()], copyIds],
      );
    await client.query(
      `INSERT INTO reckon.digests SELECT $1, * FROM unnest($2::text[], $3::text[])
       ON CONFLICT (machine_id, key) DO UPDATE SET digest = excluded.digest`,
      [machineId, keys, records.map(({ digest }) => digest)],
    );
  });
}
