import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zstdDecompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { listFiles } from "../support/files.ts";
import { runCliJson } from "../support/process.ts";
import { createScratchEnvironment, FIXTURES_DIRECTORY } from "../support/scratch.ts";

const STORED_BYTES = zstdDecompressSync(
  readFileSync(join(import.meta.dirname, "../stores/format-2-faulty/data.mdb.zst")),
);

function unpackStore() {
  const { dir, env } = createScratchEnvironment();
  mkdirSync(join(env.RECKON_HOME, "store"), { recursive: true });
  writeFileSync(join(env.RECKON_HOME, "store/data.mdb"), STORED_BYTES);
  return { dir, env };
}

test("leaked text is gone from every file, and the rest is whole", async () => {
  const { env } = unpackStore();
  expect(STORED_BYTES.includes("zqCANARY")).toBe(true);
  const answers = await Promise.all([1, 2, 3].map(() => runCliJson(env, "usage")));
  expect(answers.map(({ requests }) => requests)).toEqual([18, 18, 18]);
  expect((await runCliJson(env, "tasks")).tasks[0].measured).toMatchObject({
    requests: 13,
    filesChanged: ["Makefile"],
    filesReadTwice: ["src/a.ts"],
  });
  const paths = listFiles(env.RECKON_HOME);
  expect(paths.filter((path) => path.endsWith("data.mdb"))).toHaveLength(2);
  expect(paths.filter((path) => readFileSync(path).includes("zqCANARY"))).toEqual([]);
});

test("wrong counts are corrected from the transcripts that are still on disk", async () => {
  const { dir, env } = unpackStore();
  for (const name of ["claude-gateway-start-total", "codex-fork-inherited-count"])
    cpSync(join(FIXTURES_DIRECTORY, name), dir, { recursive: true });
  expect(await runCliJson(env, "usage", "--project", "/home/dev/proj")).toMatchObject({
    requests: 3,
    tokens: { input: 2000 + 19_000, cacheRead: 48_000 + 83_000, output: 300 + 1050 },
  });
  expect((await runCliJson(env, "usage", "--project", "/srv/shop")).requests).toBe(14);
});
