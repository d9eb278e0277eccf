import { statSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import type { Client } from "pg";
import { AGENTS } from "../../proto/constants.ts";
import { ReckonError } from "../../proto/error.ts";
import type { Env } from "../../proto/home.ts";
import { getHomePaths } from "../../proto/home.ts";
import type { TeamStatus, TeamSync, TeamUsage, TeamUsageQuery } from "../../proto/team.ts";
import { toIsoStringOrNull } from "../base/clock.ts";
import { runTimeSliced } from "../base/time-slicing.ts";
import type { PooledTrialRow, TrialSamples } from "../model/agent-change.ts";
import type { ReadContext } from "../store/context.ts";
import { runInTransaction } from "../store/context.ts";
import { formatHostAndDatabase, parseTeamUrl, readTeamUrl, withPostgresConnection } from "./connection.ts";
import type { PushBatch } from "./push.ts";
import { readDigests, upsertBatchAndDigests, upsertMachine } from "./push.ts";
import type { Row, SyncRecord } from "./records.ts";
import { listTaskRecords, listThreadRecords, toTrialRecord } from "./records.ts";
import { migrateSchema, readSchemaVersion } from "./schema.ts";
import { queryTeamUsage } from "./usage.ts";

/** Encoding a batch blocks routes, so batches are small. */
const BATCH_ROWS = 1000;

/** Pushes this machine's rows to the team's PostgreSQL, and queries it. Nothing else waits for the server. */
export class TeamService implements AsyncDisposable {
  readonly #getContext: () => ReadContext;
  readonly #env: Env;
  readonly #collectTrialSamples: () => Promise<TrialSamples[]>;
  readonly #stopController = new AbortController();
  #currentSync: Promise<unknown> = Promise.resolve();

  constructor(getContext: () => ReadContext, env: Env, collectTrialSamples: () => Promise<TrialSamples[]>) {
    this.#getContext = getContext;
    this.#env = env;
    this.#collectTrialSamples = collectTrialSamples;
  }

  get isConfigured(): boolean {
    return readTeamUrl(this.#env) !== null && !this.#getContext().store.metadata.get("synthetic");
  }

  getStatus(): TeamStatus {
    const { store } = this.#getContext();
    const machine = { id: this.#findMachineId() ?? null, ...this.#getMachineAndUserNames() };
    const status = {
      configured: this.isConfigured,
      server: null,
      machine,
      syncedAt: null,
      lagSeconds: null,
      error: null,
    };
    if (!status.configured) return status;
    let server: string;
    try {
      server = formatHostAndDatabase(this.#requireTeamUrl());
    } catch (error) {
      if (error instanceof ReckonError) return { ...status, error: error.message };
      throw error;
    }
    const last = store.metadata.get("teamSync");
    const { syncedAt = null, error = null } = last?.server === server ? last : {};
    const activeAt = Math.max(
      ...AGENTS.map((agent) => store.threads.listRecentSessions(agent).next().value?.lastAt ?? 0),
    );
    const lagSeconds = syncedAt === null ? null : Math.max(0, Math.ceil((activeAt - syncedAt) / 1000));
    return { ...status, server, syncedAt: toIsoStringOrNull(syncedAt), lagSeconds, error };
  }

  /** Concurrent calls run one after another. */
  sync(): Promise<TeamSync> {
    const result = this.#currentSync.then(() => this.#runSync());
    this.#currentSync = result.catch(() => {});
    return result;
  }

  /** With no server configured, it lists what a first sync would send. */
  async previewSync(): Promise<TeamSync> {
    const machineId = this.#findMachineId();
    const digests =
      machineId && this.isConfigured
        ? await this.#runWithConnection(async (client) =>
            (await readSchemaVersion(client)) > 0 ? readDigests(client, machineId) : undefined,
          )
        : undefined;
    const rows = {
      machines: [this.#getMachineAndUserNames()],
      requests: [] as Row[],
      tasks: [] as Row[],
      trials: [] as Row[],
    };
    const counts = await this.#sendUnsyncedBatches(digests ?? new Map(), (table, batch) => {
      for (const row of batch.rows) rows[table].push(row);
    });
    return { dryRun: true, ...counts, rows };
  }

  queryUsage(query: TeamUsageQuery): Promise<TeamUsage> {
    return this.#runWithConnection((client) => queryTeamUsage(client, this.#getContext(), query));
  }

  listTrials(): Promise<PooledTrialRow[]> {
    return this.#runWithConnection(async (client) => {
      if ((await readSchemaVersion(client)) === 0) return [];
      const columns = `machine_id AS "machineId", agent, setting, value_after::float AS after, randomised, control, treated`;
      return (await client.query(`SELECT ${columns} FROM reckon.trial_rows ORDER BY applied_at`)).rows;
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stopController.abort();
    await this.#currentSync;
  }

  async #runSync(): Promise<TeamSync> {
    const server = formatHostAndDatabase(this.#requireTeamUrl());
    const startedAt = this.#getContext().now;
    const id = runInTransaction(this.#getContext(), ({ store: { metadata } }) => {
      const machine = { id: this.#findMachineId() ?? crypto.randomUUID(), storeStamp: this.#getStoreInode() };
      metadata.put("machine", machine);
      return machine.id;
    });
    const machine = { id, ...this.#getMachineAndUserNames() };
    const recordOutcome = (error: string | null) =>
      runInTransaction(this.#getContext(), ({ store: { metadata } }) => {
        const last = metadata.get("teamSync");
        const lastSyncedAt = last?.server === server ? last.syncedAt : null;
        metadata.put("teamSync", { server, error, syncedAt: error === null ? startedAt : lastSyncedAt });
      });
    try {
      const counts = await this.#runWithConnection(async (client) => {
        await migrateSchema(client);
        await upsertMachine(client, machine, null);
        const counts = await this.#sendUnsyncedBatches(await readDigests(client, id), (_, batch) =>
          upsertBatchAndDigests(client, id, batch),
        );
        await upsertMachine(client, machine, new Date(startedAt));
        return counts;
      });
      recordOutcome(null);
      return { dryRun: false, ...counts };
    } catch (error) {
      if (error instanceof ReckonError && !this.#stopController.signal.aborted) recordOutcome(error.message);
      throw error;
    }
  }

  async #sendUnsyncedBatches(
    digests: Map<string, string>,
    send: (table: SyncRecord["table"], batch: PushBatch) => unknown,
  ) {
    const counts = { requests: 0, tasks: 0, trials: 0 };
    const context = this.#getContext();
    const trials = (await this.#collectTrialSamples()).map(toTrialRecord).values();
    for (const records of [listThreadRecords(context), listTaskRecords(context), trials])
      for (;;) {
        const batch = await runTimeSliced(takeUnsyncedBatch(records, digests));
        const table = batch.records[0]?.table;
        if (!table) break;
        await send(table, batch);
        counts[table] += batch.rows.length;
      }
    return counts;
  }

  /** undefined if the store directory has another inode, since a copied store must sync as a new machine. */
  #findMachineId(): string | undefined {
    const machine = this.#getContext().store.metadata.get("machine");
    return machine?.storeStamp === this.#getStoreInode() ? machine.id : undefined;
  }

  #getStoreInode(): number {
    return statSync(getHomePaths(this.#env).store).ino;
  }

  #getMachineAndUserNames(): { name: string; user: string } {
    const { RECKON_TEAM_MACHINE, RECKON_TEAM_USER, USER } = this.#env;
    return { name: RECKON_TEAM_MACHINE || hostname(), user: RECKON_TEAM_USER || USER || readUserName() };
  }

  #requireTeamUrl(): URL {
    if (!this.isConfigured)
      throw new ReckonError("conflict", "no team is configured; set RECKON_TEAM_URL to a PostgreSQL connection URL");
    return parseTeamUrl(readTeamUrl(this.#env) ?? "");
  }

  #runWithConnection<Result>(use: (client: Client) => Promise<Result>): Promise<Result> {
    return withPostgresConnection(this.#requireTeamUrl(), this.#stopController.signal, use);
  }
}

/** The next records that the server lacks. Yields between records, for time slicing. */
function* takeUnsyncedBatch(records: Iterator<SyncRecord>, digests: Map<string, string>): Generator<void, PushBatch> {
  const batch: PushBatch = { records: [], rows: [], copyIds: [] };
  while (batch.rows.length < BATCH_ROWS) {
    const { done, value: record } = records.next();
    if (done) break;
    if (digests.get(record.key) !== record.digest) {
      batch.records.push(record);
      const { rows, copyIds } = record.readRows();
      batch.rows = batch.rows.concat(rows);
      batch.copyIds = batch.copyIds.concat(copyIds);
    }
    yield;
  }
  return batch;
}

/** A container's user may have no entry in the password file. */
function readUserName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}
