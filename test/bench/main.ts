import { rmSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { benchmarkCalls } from "./calls.ts";
import { countTranscriptBytes, generateTranscripts, replicateTranscripts } from "./corpus.ts";
import { benchmarkDashboard } from "./dashboard.ts";
import { installPeers, WORK_DIRECTORY } from "./harness.ts";
import { benchmarkHooks } from "./hooks.ts";
import { benchmarkIdle } from "./idle.ts";
import { benchmarkFileSizes, benchmarkImport } from "./import.ts";
import { benchmarkBusyRoutes, benchmarkRoutes } from "./routes.ts";
import { runSoakTest } from "./soak.ts";

// npm run bench -- [directory] [--mb 700] [--rounds 3] [--only import,routes]
// The directory holds claude/ and codex/, and is only read. Without one, transcripts are generated.

const BENCHMARKS = {
  import: benchmarkImport,
  routes: benchmarkRoutes,
  busy: benchmarkBusyRoutes,
  calls: benchmarkCalls,
  hooks: benchmarkHooks,
  page: benchmarkDashboard,
  files: benchmarkFileSizes,
  rest: benchmarkIdle,
  soak: runSoakTest,
};
const options = {
  mb: { type: "string", default: "700" },
  rounds: { type: "string", default: "3" },
  only: { type: "string" },
};
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const selectedNames = values.only?.split(",") ?? Object.keys(BENCHMARKS);

const formatMs = (ms) => `${ms.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)} ms`;

function report(name, value, baselineMs) {
  const ratio =
    baselineMs === undefined
      ? ""
      : `${(value / baselineMs).toPrecision(2)}x  (${formatMs(value)} / ${formatMs(baselineMs)})`;
  console.log(`${name.padEnd(68)} ${ratio || (typeof value === "number" ? formatMs(value) : value)}`);
}

try {
  const unknown = selectedNames.find((name) => !(name in BENCHMARKS));
  if (unknown)
    throw new Error(`--only: no benchmark is named ${unknown} (known: ${Object.keys(BENCHMARKS).join(", ")})`);
  const source = positionals[0]
    ? resolve(process.env.INIT_CWD ?? ".", positionals[0])
    : join(WORK_DIRECTORY, "generated");
  if (!positionals[0]) generateTranscripts(source, 60);
  const directory = join(WORK_DIRECTORY, "transcripts");
  await replicateTranscripts(source, directory, Number(values.mb) * 1e6);
  const { ccusage, tokscale } = installPeers();
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}`;
  console.log(
    `${Math.round((await countTranscriptBytes(directory)) / 1e6)} MB; ${machine}; ${ccusage.name}, ${tokscale.name}\n`,
  );
  for (const name of selectedNames)
    await BENCHMARKS[name]({ directory, rounds: Number(values.rounds), ccusage, tokscale, report });
} finally {
  rmSync(WORK_DIRECTORY, { recursive: true, force: true });
}
