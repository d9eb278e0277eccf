import type { RootDatabase } from "lmdb";
import { asObject } from "../base/json.ts";

/** LMDB reuses a freed page only two commits later, so the file may grow once or twice while free pages remain. */
const REQUIRED_FULL_COMMITS = 3;
const MIN_PAGES_PER_COMMIT = 32;

/** Overwrites deleted data, which stays in the file until its page is reused. It fills pages until the file has to grow. */
export function eraseFreePages(root: RootDatabase): void {
  const getLmdbStatistic = (name: string) => Number(asObject(root.getStats())[name]);
  const table = root.openDB<Buffer, (string | number)[]>({ name: "facts", encoding: "binary" });
  // A value of this size takes one page of its own.
  const filler = Buffer.alloc(getLmdbStatistic("pageSize") - 64);
  const pagesPerCommit = Math.max(MIN_PAGES_PER_COMMIT, Math.ceil(getLmdbStatistic("lastPageNumber") / 100));
  const [runId, maxFillerCount] = [
    crypto.randomUUID(),
    getLmdbStatistic("lastPageNumber") + REQUIRED_FULL_COMMITS * pagesPerCommit,
  ];
  for (let fillerCount = 0, fullCommits = 0; fullCommits < REQUIRED_FULL_COMMITS && fillerCount < maxFillerCount;) {
    const pageCount = getLmdbStatistic("lastPageNumber");
    root.transactionSync(() => {
      for (let index = 0; index < pagesPerCommit; index++) table.putSync(["~filler", runId, fillerCount++], filler);
    });
    fullCommits = getLmdbStatistic("lastPageNumber") - pageCount >= pagesPerCommit ? fullCommits + 1 : 0;
  }
  root.transactionSync(() => {
    for (const key of [...table.getKeys({ start: ["~filler"] })]) table.removeSync(key);
  });
}
