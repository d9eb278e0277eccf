import type { Database, RootDatabase } from "lmdb";
import type { RowReference } from "../../model/rows.ts";

export interface RequestOwner {
  number: number;
  lane: string;
  label: string | null;
}

type Range = [thread: number, from: number, to: number];

/** For each thread, the owner of each request that has one. */
export type OwnersByThread = Map<number, RequestOwner[]>;

/** Which requests each task was last measured on, so that a report need not measure it again. */
export class OwnerTable {
  readonly #db: Database<[lane: string, label: string | null, ranges: Range[]], number>;

  constructor(root: RootDatabase) {
    this.#db = root.openDB({ name: "owners" });
  }

  put({ number, lane, label }: RequestOwner, rows: RowReference[]): void {
    const ranges: Range[] = [];
    for (const [thread, index] of rows.toSorted((a, b) => a[0] - b[0] || a[1] - b[1])) {
      const last = ranges.at(-1);
      if (last?.[0] === thread && last[2] === index) last[2]++;
      else ranges.push([thread, index, index + 1]);
    }
    if (ranges.length > 0) this.#db.putSync(number, [lane, label, ranges]);
    else this.#db.removeSync(number);
  }

  getOwnersByThread(): OwnersByThread {
    const ownership: OwnersByThread = new Map();
    for (const { key, value } of this.#db.getRange()) {
      const owner = { number: key, lane: value[0], label: value[1] };
      for (const [thread, from, to] of value[2]) {
        const owners = ownership.get(thread) ?? [];
        for (let index = from; index < to; index++) owners[index] = owner;
        ownership.set(thread, owners);
      }
    }
    return ownership;
  }
}
