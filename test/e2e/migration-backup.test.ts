import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zstdDecompressSync } from "node:zlib";
import { open } from "lmdb";
import { expect, onTestFinished, test } from "vitest";
import { runCliJson } from "../support/process.ts";
import { createScratchEnvironment } from "../support/scratch.ts";

test("the copy that a migration keeps decodes with the options of 0.1.0", async () => {
  const { env } = createScratchEnvironment();
  mkdirSync(join(env.RECKON_HOME, "store"), { recursive: true });
  const fixture = readFileSync(join(import.meta.dirname, "../stores/format-2/data.mdb.zst"));
  writeFileSync(join(env.RECKON_HOME, "store/data.mdb"), zstdDecompressSync(fixture));
  await runCliJson(env, "usage");

  const [path] = globSync(join(env.RECKON_HOME, "backups/format-2-*/store"));
  const root = open({ path, noSubdir: false, maxDbs: 96 });
  onTestFinished(() => root.close());
  const listValues = (name) => Array.from(root.openDB({ name }).getRange(), ({ value }) => value);
  expect(listValues("tasks")[0]).toMatchObject({ no: 1 });
  for (const name of [...root.getKeys()])
    expect(
      listValues(name).filter((value) => value instanceof Map),
      name,
    ).toEqual([]);
});
