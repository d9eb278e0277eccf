import type { Database } from "lmdb";
import { asObject } from "../base/json.ts";

/** Reads the table's own header: counting keys would bring every page of it into memory. */
export const countEntries = (table: Pick<Database, "getStats">): number =>
  Number(asObject(table.getStats()).entryCount);
