import { readdirSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ClaudeSession } from "../support/agents.ts";
import { getAgentEnvironment } from "./corpus.ts";
import { createBenchEnvironment, timeAction, WORK_DIRECTORY, waitUntilReady, withDaemon } from "./harness.ts";

const TRANSCRIPTS = 50_000;
/** The longest gap between sweeps, so that one is always counted. */
const WATCHED_S = 605;

/** Linux only: it reads /proc. */
export async function benchmarkIdle({ report }) {
  const directory = join(WORK_DIRECTORY, "rest");
  for (let i = 0; i < TRANSCRIPTS; i++) {
    // A year's worth, over 500 projects.
    const at = Date.now() - ((TRANSCRIPTS - i) / TRANSCRIPTS) * 365 * 86_400_000;
    const session = new ClaudeSession(getAgentEnvironment(directory), () => at, {
      cwd: `/srv/project-${i % 500}`,
    }).fill(20_000);
    utimesSync(session.path, at / 1000, at / 1000);
  }
  // A file's ctime cannot be set back, and one this fresh would be taken for a session at work.
  await sleep(5000);
  const env = createBenchEnvironment(directory);
  await withDaemon(env, async (call, pid) => {
    const readProcFile = (name) => readFileSync(`/proc/${pid}/${name}`, "utf8");
    const getCpuSeconds = () =>
      readProcFile("stat")
        .split(" ")
        .slice(13, 15)
        .reduce((sum, ticks) => sum + ticks / 100, 0);
    report(
      "the daemon's first import of 50,000 small transcripts",
      `${((await timeAction(() => waitUntilReady(call))) / 1000).toFixed(1)} s`,
    );
    await sleep(15_000);
    const before = getCpuSeconds();
    await sleep(WATCHED_S * 1000);
    const getMemoryMb = (field) => Math.round(new RegExp(`${field}:\\s+(\\d+)`).exec(readProcFile("status"))[1] / 1024);
    const watches =
      readdirSync(`/proc/${pid}/fdinfo`)
        .map((fd) => readProcFile(`fdinfo/${fd}`))
        .join("")
        .match(/^inotify/gm)?.length ?? 0;
    report(
      "at rest: resident memory, and the part that is not mapped files",
      `${getMemoryMb("VmRSS")} MB, ${getMemoryMb("RssAnon")} MB`,
    );
    report("at rest: share of a core", `${((100 * (getCpuSeconds() - before)) / WATCHED_S).toFixed(2)}%`);
    report("at rest: file watches", String(watches));
  });
  rmSync(directory, { recursive: true });
}
