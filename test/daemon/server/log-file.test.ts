import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRotatingLog } from "../../../daemon/server/log-file.ts";
import { parseLines } from "../../support/live-session.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

test("a log file keeps its latest lines in two files of bounded size", () => {
  const path = join(createScratchEnvironment().dir, "reckon.log");
  const log = openRotatingLog(path);
  for (let i = 0; i < 12; i++) log.write(`${String(i).padEnd((1 << 20) - 1)}\n`);
  const readNumbers = (file) => parseLines(readFileSync(file, "utf8")).map(Number);
  expect([readNumbers(`${path}.1`), readNumbers(path)]).toEqual([
    [5, 6, 7, 8, 9],
    [10, 11],
  ]);
});
