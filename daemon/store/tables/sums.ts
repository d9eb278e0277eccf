import type { Database, RootDatabase } from "lmdb";
import { HOUR } from "../../../proto/duration.ts";
import type { ServiceMode } from "../../model/events.ts";
import { getBilledPromptSize } from "../../model/request.ts";
import type { RequestRow } from "../../model/rows.ts";
import { countEntries } from "../count-entries.ts";
import type { HistoryRevision } from "../history-revision.ts";
import type { PageKey } from "../paged-table.ts";
import type { TokenCells } from "../token-cells.ts";
import { unpackTokens } from "../token-cells.ts";

/** A sum of requests, with the bounds that show whether they share one price and one date. */
export interface RequestSum
  extends Pick<
    RequestRow,
    "model" | "branch" | "mode" | "usOnly" | "lowerBound" | "tokens" | "webSearches" | "sources"
  > {
  requests: number;
  at: number;
  lastAt: number;
  /** The largest prompt, and the smallest. */
  context: number;
  minPrompt: number;
}

type Cells = [
  model: string,
  branch: string | null,
  mode: ServiceMode,
  usOnly: number,
  countAndLowerBound: number,
  at: number,
  lastAt: number,
  minPrompt: number,
  maxPrompt: number,
  ...TokenCells,
  webSearches: number,
  sources: string | null,
];

/** The sums of each page of requests, rewritten in the same commit as the page. */
export class SumTable {
  readonly #db: Database<Cells[], PageKey>;
  readonly #revision: HistoryRevision;

  readonly listPages: () => readonly { key: PageKey; sums: RequestSum[] }[];

  constructor(root: RootDatabase, revision: HistoryRevision) {
    this.#revision = revision;
    this.#db = root.openDB({ name: "sums" });
    this.listPages = revision.memoize(() =>
      Array.from(this.#db.getRange(), ({ key, value }) => ({ key, sums: value.map(unpackSum) })),
    );
  }

  put(key: PageKey, rows: RequestRow[]): void {
    const sums: Cells[] = [];
    for (const row of rows) {
      if (row.isCopy) continue;
      const { model, branch, mode, at, tokens } = row;
      const [prompt, usOnlyFlag] = [getBilledPromptSize(row), Number(row.usOnly)];
      // A pause begins a new sum, so that few straddle a midnight.
      const matchesRow = (cells: Cells) =>
        cells[0] === model &&
        cells[15] === row.sources &&
        cells[1] === branch &&
        cells[2] === mode &&
        cells[3] === usOnlyFlag &&
        Math.abs(at - cells[6]) < HOUR;
      let sum = sums.find(matchesRow);
      if (!sum) {
        sum = [model, branch, mode, usOnlyFlag, 0, at, at, prompt, prompt, 0, 0, 0, 0, 0, 0, row.sources];
        sums.push(sum);
      }
      // The count and the lower-bound flag share a cell.
      sum[4] = (sum[4] + 2) | Number(row.lowerBound);
      sum[5] = Math.min(sum[5], at);
      sum[6] = Math.max(sum[6], at);
      sum[7] = Math.min(sum[7], prompt);
      sum[8] = Math.max(sum[8], prompt);
      sum[9] += tokens.input;
      sum[10] += tokens.cacheRead;
      sum[11] += tokens.cacheWrite5m;
      sum[12] += tokens.cacheWrite1h;
      sum[13] += tokens.output;
      sum[14] += row.webSearches;
    }
    this.#db.putSync(key, sums);
    this.#revision.markChanged();
  }

  listForThread(thread: number): RequestSum[] {
    return [...this.#db.getRange({ start: [thread, 0], end: [thread + 1, 0] })].flatMap(({ value }) =>
      value.map(unpackSum),
    );
  }

  countPages(): number {
    return countEntries(this.#db);
  }
}

const unpackSum = (cells: Cells): RequestSum => ({
  model: cells[0],
  branch: cells[1],
  mode: cells[2],
  usOnly: cells[3] > 0,
  requests: cells[4] >> 1,
  lowerBound: (cells[4] & 1) > 0,
  at: cells[5],
  lastAt: cells[6],
  minPrompt: cells[7],
  context: cells[8],
  tokens: unpackTokens(cells),
  webSearches: cells[14],
  sources: cells[15],
});
