import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { median } from "../../daemon/base/statistics.ts";
import { GROUPINGS, REPORTS } from "../../proto/constants.ts";
import { ClaudeSession } from "../support/agents.ts";
import { countTranscriptBytes, getAgentEnvironment, listTranscripts, withFreshIds, writeFile } from "./corpus.ts";
import {
  createBenchEnvironment,
  measureMedians,
  measurePeakMemory,
  RECKON_COMMAND,
  timeAction,
  timeProcess,
  WORK_DIRECTORY,
  waitUntilReady,
  withDaemon,
} from "./harness.ts";

const USAGE = [...RECKON_COMMAND, "usage", "--json"];
/** It needs both stages. */
const SESSIONS = [...RECKON_COMMAND, "sessions", "--json"];

export async function benchmarkImport({ directory, rounds, ccusage, tokscale, report }) {
  const env = createBenchEnvironment(directory);
  const timeFirstImport = async () => {
    rmSync(env.RECKON_HOME, { recursive: true, force: true });
    return timeProcess(USAGE, env);
  };
  const createPeerTimer =
    ({ argv }) =>
    () =>
      timeProcess(argv, env);
  const floor = { argv: [process.execPath, fileURLToPath(new URL("floor.ts", import.meta.url))] };
  const withResults = { argv: [...floor.argv, "results"] };
  const timeDetail = () => timeProcess(SESSIONS, env);
  const timeOneStage = () => {
    rmSync(env.RECKON_HOME, { recursive: true, force: true });
    return timeDetail();
  };
  const timeTwoStages = async () => (await timeFirstImport()) + (await timeDetail());
  const [importMs, twoStagesMs, oneStageMs, ccusageMs, floorMs, floorWithResultsMs] = await measureMedians(
    rounds,
    timeFirstImport,
    timeTwoStages,
    timeOneStage,
    createPeerTimer(ccusage),
    createPeerTimer(floor),
    createPeerTimer(withResults),
  );
  report("first usage, against ccusage", importMs, ccusageMs);
  report("the same, to the end of the second stage", twoStagesMs, ccusageMs);
  report("a full import in one stage", oneStageMs, ccusageMs);
  report("the floor: only parsing request and call lines, against ccusage", floorMs, ccusageMs);
  report("the same, and the lines of tool results", floorWithResultsMs, ccusageMs);

  await createPeerTimer(tokscale)();
  const readJsonOutput = ([command, ...args]) => JSON.parse(execFileSync(command, args, { env, maxBuffer: 1 << 28 }));
  const outputs = [
    readJsonOutput(USAGE).tokens.output,
    readJsonOutput(ccusage.argv).totals.outputTokens,
    readJsonOutput(tokscale.argv).totalOutput,
  ];
  report("output tokens counted by reckon, ccusage and tokscale", outputs.join(", "));
  const [repeatMs, ccusageRepeatMs, tokscaleMs] = await measureMedians(
    2 * rounds + 1,
    () => timeProcess(USAGE, env),
    createPeerTimer(ccusage),
    createPeerTimer(tokscale),
  );
  report("usage again with no daemon, against ccusage", repeatMs, ccusageRepeatMs);
  report("usage again with no daemon, against tokscale's cache", repeatMs, tokscaleMs);

  await withDaemon(env, async (call) => {
    await waitUntilReady(call);
    const firstTimes = await Array.fromAsync({ length: 5 }, () => timeAction(() => call("GET", "/usage")));
    report("usage through a daemon that has just started, against ccusage", firstTimes[0], ccusageRepeatMs);
    report("the median of its first five", median(firstTimes), ccusageRepeatMs);
    const queries = ["", "since=7d", ...GROUPINGS.map((by) => `by=${by}`)];
    const times = await measureMedians(
      21,
      ...queries.map((query) => () => timeAction(() => call("GET", `/usage?${query}`))),
    );
    const slowest = Math.max(...times);
    report("the same, once it has answered a hundred", times[0], ccusageRepeatMs);
    report(`the slowest such query (${queries[times.indexOf(slowest)]})`, slowest, ccusageRepeatMs);
    const paths = [...REPORTS.map((name) => `/reports/${name}`), "/compare?since=520w"];
    const reports = await measureMedians(7, ...paths.map((path) => () => timeAction(() => call("GET", path))));
    for (const [index, path] of paths.entries())
      report(`GET ${path}, against ccusage`, reports[index], ccusageRepeatMs);
  });

  const stored = statSync(join(env.RECKON_HOME, "store/data.mdb")).size;
  report(
    "store size against transcript size",
    `${((100 * stored) / (await countTranscriptBytes(directory))).toFixed(1)}%`,
  );
  await reportImportMemory(directory, "these files", report);
}

async function reportImportMemory(directory, subject, report) {
  const importers = {
    "a command": async () => {
      const env = createBenchEnvironment(directory);
      for (const argv of [USAGE, SESSIONS]) await timeProcess(argv, env);
    },
    "the daemon": () => withDaemon(createBenchEnvironment(directory), waitUntilReady),
  };
  for (const [importer, action] of Object.entries(importers)) {
    const { mb, anonymousMb } = await measurePeakMemory(action);
    report(
      `peak memory as ${importer} imports ${subject}, and without mapped files`,
      `${Math.round(mb)} MB, ${Math.round(anonymousMb)} MB`,
    );
  }
}

export async function benchmarkFileSizes({ directory, report }) {
  const [large, small] = ["one-file", "small-files"].map((name) => join(WORK_DIRECTORY, name));
  const path = join(large, "claude/projects/large/large.jsonl");
  const sources = (await listTranscripts(directory)).filter((source) => source.includes("/claude/"));
  writeFile(path, "");
  for (let index = 0; statSync(path).size < 1e9; index++) {
    const text = readFileSync(sources[index % sources.length], "latin1");
    appendFileSync(path, withFreshIds(text, index % 4096), "latin1");
  }
  await reportImportMemory(large, "one 1 GB file", report);
  for (let index = 0; index < 20_000; index++)
    new ClaudeSession(getAgentEnvironment(small), Date.now, { cwd: `/srv/project-${index % 50}` })
      .prompt()
      .tool("Bash", { command: "cat a.ts" })
      .reply();
  await reportImportMemory(small, "20,000 small files", report);
  for (const corpus of [large, small]) rmSync(corpus, { recursive: true });
}
