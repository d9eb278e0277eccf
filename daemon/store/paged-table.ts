import type { Database } from "lmdb";

/** A cell that was added to a row type is absent from older rows. */
export type Cell = string | number | null | undefined;

export interface Codec<Row, Cells extends Cell[]> {
  pack(row: Row): Cells;
  unpack(cells: Cells): Row;
}

/** Replaces a string that equals the one in the previous row: model, version and branch repeat on every row. */
const REPEATED_STRING = true;
type Stored = (Cell | typeof REPEATED_STRING)[][];
export type PageKey = [thread: number, page: number];

/** Rows to a stored value: enough to make scans cheap, few enough to stay inside an LMDB page. */
export const PAGE_ROWS = 24;

/** One numbered list of rows for each thread. */
export class PagedTable<Row, Cells extends Cell[] = Cell[]> {
  readonly #db: Database<Stored, PageKey>;
  readonly #codec: Codec<Row, Cells>;
  readonly #onWrite: ((key: PageKey, rows: Row[]) => void) | undefined;
  /** Pages changed in the current transaction. */
  readonly #dirtyPages = new Map<number, { key: PageKey; rows: Row[] }>();

  constructor(db: Database<Stored, PageKey>, codec: Codec<Row, Cells>, onWrite?: (key: PageKey, rows: Row[]) => void) {
    this.#onWrite = onWrite;
    this.#db = db;
    this.#codec = codec;
  }

  /** A thread's committed rows, from an index on. */
  list(thread: number, from = 0): Row[] {
    const first = Math.floor(from / PAGE_ROWS);
    const rows: Row[] = [];
    for (const { value } of this.#db.getRange({ start: [thread, first], end: [thread + 1, 0] })) {
      rows.push(...this.#unpackPage(value));
    }
    return from === first * PAGE_ROWS ? rows : rows.slice(from - first * PAGE_ROWS);
  }

  getPage(key: PageKey): Row[] {
    return this.#unpackPage(this.#db.get(key) ?? []);
  }

  /** Every committed row, a page at a time. With `snapshot` false, the scan survives `refreshSnapshot`. */
  *scan({ snapshot = true } = {}): Generator<{ thread: number; first: number; rows: Row[] }> {
    for (const { key, value } of this.#db.getRange({ snapshot })) {
      yield { thread: key[0], first: key[1] * PAGE_ROWS, rows: this.#unpackPage(value) };
    }
  }

  /** A row to change in place; `flush` writes it back. */
  edit(thread: number, index: number | undefined): Row | undefined {
    return index === undefined ? undefined : this.#getDirtyPage(thread, index)[index % PAGE_ROWS];
  }

  add(thread: number, index: number, row: Row): void {
    this.#getDirtyPage(thread, index)[index % PAGE_ROWS] = row;
  }

  flush(): void {
    for (const { key, rows } of this.#dirtyPages.values()) {
      this.#db.putSync(key, this.#packPage(rows));
      this.#onWrite?.(key, rows);
    }
    this.discard();
  }

  discard(): void {
    this.#dirtyPages.clear();
  }

  #getDirtyPage(thread: number, index: number): Row[] {
    const page = Math.floor(index / PAGE_ROWS);
    const slot = thread * 2 ** 24 + page;
    let dirtyPage = this.#dirtyPages.get(slot);
    if (!dirtyPage) {
      const key: PageKey = [thread, page];
      dirtyPage = { key, rows: this.getPage(key) };
      this.#dirtyPages.set(slot, dirtyPage);
    }
    return dirtyPage.rows;
  }

  #packPage(rows: Row[]): Stored {
    let previousCells: Cell[] = [];
    return rows.map((row) => {
      const cells = this.#codec.pack(row);
      const stored = cells.map((cell, column) =>
        typeof cell === "string" && cell === previousCells[column] ? REPEATED_STRING : cell,
      );
      previousCells = cells;
      return stored;
    });
  }

  #unpackPage(stored: Stored): Row[] {
    let previousCells: Stored[number] = [];
    return stored.map((cells) => {
      for (let column = 0; column < cells.length; column++) {
        if (cells[column] === REPEATED_STRING) cells[column] = previousCells[column] ?? null;
      }
      previousCells = cells;
      // With the repeated strings restored, these are the cells that `pack` returned.
      return this.#codec.unpack(cells as Cells);
    });
  }
}
