import type { DatabaseSync } from "node:sqlite";
import { DAY, MINUTE } from "../../../proto/duration.ts";
import type { DatabaseReader, EventSink } from "../adapter.ts";
import type { MessageRow, Schema } from "./schemas.ts";
import { SCHEMAS } from "./schemas.ts";
import type { SessionRow } from "./session.ts";
import { recordSessionMessages } from "./session.ts";

/** A row's time is taken before it commits, so each pass overlaps the one before. */
const OVERLAP_MS = MINUTE;

interface TableCursor {
  /** Every change before this time has been read. */
  readUntil: number;
  /** A session with a higher rowid is new, however old its times are. */
  knownRowid: number;
  /** Sessions to read whole again, since their title request can be told from their totals for certain only once they are idle. */
  unsettledIds: string[];
  /** In a pass that takes several batches: when it began, and the last session that it read. */
  pass: { startedAt: number; rowid: number } | null;
}

export type OpencodeState = Record<string, TableCursor>;

export class OpencodeReader implements DatabaseReader<OpencodeState> {
  readonly state: OpencodeState;
  formatWarning: string | null = null;

  constructor(savedState: OpencodeState | undefined) {
    this.state = savedState ?? {};
  }

  readChanges(database: DatabaseSync, sink: EventSink, maxBytes: number): { bytes: number; reachedEnd: boolean } {
    const tables = database
      .prepare("SELECT name FROM sqlite_master WHERE type = 'table'")
      .all()
      .map(({ name }) => String(name));
    const schemas = SCHEMAS.filter(({ sessionTable }) => tables.includes(sessionTable));
    if (tables.some((name) => /^session_v(?!2$)\d+$/.test(name)) || (schemas.length === 0 && tables.length > 1))
      this.formatWarning = "OpenCode's database has tables of an unknown version";
    let bytes = 0;
    for (const schema of schemas) {
      const sessionFilter = schemas.length > 1 ? SESSION_FILTERS[schema.version] : { skip: "0", isMigrated: "0" };
      for (const sessionBytes of this.#recordChangedSessions(database, schema, sessionFilter, sink)) {
        bytes += sessionBytes;
        if (bytes >= maxBytes) return { bytes, reachedEnd: false };
      }
    }
    return { bytes, reachedEnd: true };
  }

  /** Yields the size of each changed session that it reads. */
  *#recordChangedSessions(
    database: DatabaseSync,
    schema: Schema,
    filter: SessionFilter,
    sink: EventSink,
  ): Generator<number> {
    const { sessionTable, messageTable, isPrompt, isResponse, order } = schema;
    const cursor = this.state[sessionTable] ?? { readUntil: 0, knownRowid: 0, unsettledIds: [], pass: null };
    const pass = cursor.pass ?? { startedAt: Date.now(), rowid: 0 };
    const unsettledIds = new Set(cursor.unsettledIds);
    const since = Math.min(cursor.readUntil, pass.startedAt) - OVERLAP_MS;
    // No index covers a message's update time. A session's is set at each prompt, and so narrows the search.
    const sessions = database.prepare(`
      SELECT rowid, *, ${filter.isMigrated} AS is_migrated FROM ${sessionTable} s
      WHERE rowid > ? AND (rowid > ? OR time_updated >= ?) AND NOT ${filter.skip} ORDER BY rowid`);
    const findChange = database.prepare(
      `SELECT min(time_created) AS at FROM ${messageTable} WHERE session_id = ? AND time_updated >= ?`,
    );
    const [findResponse, findPrompt] = [isResponse, isPrompt].map((condition) =>
      database.prepare(`
        SELECT time_created AS at FROM ${messageTable} m
        WHERE session_id = ? AND time_created < ? AND ${condition} ORDER BY time_created DESC LIMIT 1`),
    );
    const messages = database.prepare(
      `SELECT * FROM ${messageTable} WHERE session_id = ? AND time_created >= ? ORDER BY ${order}`,
    );
    const decode = schema.createDecoder(database);

    /** From the prompt of the last unchanged response, which gives the turn and the context. null if nothing changed. */
    function findReadStartTime({ id, rowid, time_updated }: SessionRow): number | null {
      if (rowid > cursor.knownRowid || unsettledIds.has(id)) return 0;
      const changedAt = findChange.get(id, since)?.at ?? (time_updated >= since ? Infinity : null);
      if (changedAt === null) return null;
      return Number(findPrompt?.get(id, findResponse?.get(id, changedAt)?.at ?? 0)?.at ?? 0);
    }

    for (const row of sessions.iterate(pass.rowid, cursor.knownRowid, since - DAY)) {
      const session = row as unknown as SessionRow;
      const start = findReadStartTime(session);
      pass.rowid = session.rowid;
      if (start === null) continue;
      const isWhole = findPrompt?.get(session.id, start) === undefined;
      const rows = messages.iterate(session.id, start).map((message) => decode(message as unknown as MessageRow));
      const { bytes, isDamaged, awaitsTitle } = recordSessionMessages(
        session,
        rows,
        { version: schema.version, isWhole },
        sink,
      );
      if (isDamaged) this.formatWarning = "an OpenCode message has token counts that cannot be read";
      if (awaitsTitle) unsettledIds.add(session.id);
      else unsettledIds.delete(session.id);
      this.state[sessionTable] = { ...cursor, unsettledIds: [...unsettledIds], pass };
      yield bytes;
    }
    const knownRowid = Number(database.prepare(`SELECT max(rowid) AS rowid FROM ${sessionTable}`).get()?.rowid ?? 0);
    this.state[sessionTable] = { readUntil: pass.startedAt, knownRowid, unsettledIds: [...unsettledIds], pass: null };
  }
}

/** SQL conditions on the session `s`. */
interface SessionFilter {
  skip: string;
  isMigrated: string;
}

/** For a database that has both versions' tables. An old session is read there only if it is ahead of its copy. */
const SESSION_FILTERS: Record<Schema["version"], SessionFilter> = {
  1: {
    skip: "EXISTS (SELECT 1 FROM session_v2 WHERE id = s.id AND time_updated >= s.time_updated)",
    isMigrated: "0",
  },
  2: { skip: "0", isMigrated: "EXISTS (SELECT 1 FROM session WHERE id = s.id)" },
};
