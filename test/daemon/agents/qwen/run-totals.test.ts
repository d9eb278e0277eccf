import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { RunTotalsParser } from "../../../../daemon/agents/qwen/run-totals.ts";
import { createHomeApplication, listFiles } from "../../../support/homes.ts";
import { createRecordingSink } from "../../../support/sink.ts";

vi.mock("node:fs", async (importOriginal) => {
  const original = await importOriginal();
  return { ...original, readFileSync: vi.fn(original.readFileSync) };
});

test("two runs of a session read its telemetry once, and again only after it grows", () => {
  const { app, findFile } = createHomeApplication("qwen-resume");
  const telemetry = findFile(".telemetry.json");
  const runs = readFileSync(findFile("usage_record.jsonl"), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const parser = new RunTotalsParser(join(app.dir, ".qwen"));
  const countReads = () => vi.mocked(readFileSync).mock.calls.filter(([path]) => path === telemetry).length;
  for (const run of runs) parser.parseRecord(run, createRecordingSink());
  expect([runs.length, countReads()]).toEqual([2, 1]);
  writeFileSync(telemetry, "\n", { flag: "a" });
  parser.parseRecord(runs[1], createRecordingSink());
  expect(countReads()).toBe(2);
});

test("coder-model is reported as paid by subscription, also where no record names the login", async () => {
  const { app, findFile } = createHomeApplication("qwen-compaction");
  for (const suffix of ["2027-01.jsonl", ".telemetry.json"]) rmSync(findFile(suffix));
  for (const path of listFiles(join(app.dir, ".qwen")))
    writeFileSync(
      path,
      readFileSync(path, "utf8")
        .replaceAll("qwen3-coder-plus", "coder-model")
        .replaceAll('"authType":"openai"', '"authType":"qwen-oauth"'),
    );
  const model = "qwen-oauth/coder-model";
  expect(await app.usage()).toMatchObject({
    usd: null,
    unpriced: { models: [model] },
    notBilledByToken: [{ model, billing: "subscription" }],
  });
});
