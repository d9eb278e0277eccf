import { readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { describe, expect, test } from "vitest";
import { getAgentAdapter } from "../../../daemon/agents/registry.ts";
import { getTranscriptRoots, getTranscriptSource, TranscriptFinder } from "../../../daemon/agents/transcript-finder.ts";
import { AGENTS } from "../../../proto/constants.ts";
import { FIXTURES_DIRECTORY, fixtureNames, HOMES_DIRECTORY, homeNames } from "../../support/scratch.ts";
import { createRecordingSink } from "../../support/sink.ts";

const SESSION_ID = "00000000-0000-4000-8000-000000000001";

describe.each(AGENTS)("the %s adapter", (agent) => {
  const adapter = getAgentAdapter(agent);
  const createEnv = (directory) => ({
    HOME: "/nonexistent",
    ...Object.fromEntries(adapter.environmentVariables.map((name) => [name, directory])),
  });
  const isOwn = (name) => name.startsWith(`${agent}-`);
  const files = [
    ...fixtureNames.filter(isOwn).map((name) => createEnv(join(FIXTURES_DIRECTORY, name, agent))),
    ...homeNames.filter(isOwn).map((name) => ({ HOME: join(HOMES_DIRECTORY, name, "home") })),
  ].flatMap((env) => {
    const finder = new TranscriptFinder(getTranscriptRoots(env));
    return [...finder.listDirectories(expect.unreachable)].flatMap(({ files }) =>
      files.map((file) => ({ finder, file })),
    );
  });
  const transcripts = files.filter(
    ({ file }) => !file.path.endsWith(".zst") && getTranscriptSource(file).kind !== "sqlite",
  );
  const readLines = ({ path }) => readFileSync(path, "utf8").trimEnd().split("\n");

  /** With `resumesEachLine`, every line gets a new parser that is restored from the previous one's state. */
  async function parseFile(file, resumesEachLine = false) {
    const sink = createRecordingSink();
    let parser = await getTranscriptSource(file).createParser(file, undefined);
    for (const line of readLines(file)) {
      if (resumesEachLine) parser = await getTranscriptSource(file).createParser(file, structuredClone(parser.state));
      parser.parseRecord(JSON.parse(line), sink);
      parser.reportThreads(sink);
    }
    return { events: sink.events, threads: sink.threads };
  }

  test("has roots under HOME by default, and under its variables' directory if they are set", () => {
    const listRoots = (env) => adapter.sources.flatMap((source) => source.getRoots(env));
    expect(listRoots({ HOME: "/home/dev" })).not.toEqual([]);
    for (const root of listRoots({ HOME: "/home/dev" })) expect(root).toMatch(/^\/home\/dev\//);
    for (const root of listRoots(createEnv("/srv/agent"))) expect(root).toMatch(/^\/srv(\/agent|$)/);
  });

  test("reports a thread for every event, and finds each session's file by its id", async () => {
    expect(files.length).toBeGreaterThan(0);
    for (const { finder, file } of transcripts) {
      const { events, threads } = await parseFile(file);
      for (const { threadId } of events) expect(threads.get(threadId)?.agent, file.path).toBe(agent);
      for (const { id } of [...threads.values()].filter(({ parent }) => parent === null))
        expect(finder.findSessionFiles(id, agent)).toContainEqual(file);
    }
  });

  test("gives the same events and summaries when it resumes from its saved state at every line", async () => {
    for (const { file } of transcripts) expect(await parseFile(file, true), file.path).toEqual(await parseFile(file));
  });

  test("skips only lines that produce no event", async () => {
    for (const { file } of transcripts) {
      const parser = await getTranscriptSource(file).createParser(file, undefined);
      for (const line of readLines(file)) {
        const [isSkipped, sink] = [parser.canSkipLine(line.slice(0, 420)), createRecordingSink()];
        parser.parseRecord(JSON.parse(line), sink);
        if (isSkipped) expect(sink.events, file.path).toEqual([]);
      }
    }
  });

  test("builds arguments that carry the session, the model and the caller's flags", () => {
    const { launcher } = adapter;
    const turn = { model: "m", compactAt: 100_000, budgetUsd: null };
    const fresh = launcher.buildArguments({ ...turn, sessionId: launcher.createSessionId(), resume: false });
    const resumed = launcher.buildArguments({ ...turn, sessionId: SESSION_ID, resume: true });
    expect(resumed).toContain(SESSION_ID);
    expect(fresh).not.toContain(SESSION_ID);
    for (const args of [fresh, resumed]) {
      const merged = launcher.mergeCallerFlags(args, ["--model=m", "--add-dir", "d"], "work");
      expect(merged.toSorted()).toEqual([...args, "--add-dir", "d"].toSorted());
    }
    expect(launcher.parseFlags(["--model=m"])).toMatchObject({ model: "m", needsFreshSession: false });
    const hasWorktreeFlag = !["pi", "opencode"].includes(agent);
    expect(launcher.parseFlags(["--worktree"]).needsFreshSession).toBe(hasWorktreeFlag);
  });

  test("lists absolute configuration paths, globally and in a project", () => {
    const env = createEnv("/srv/agent");
    expect(adapter.config.listFiles(env, null).filter(isAbsolute)).not.toEqual([]);
    for (const path of adapter.config.listFiles(env, "/srv/shop")) expect(path).toMatch(/^\/srv\/shop\//);
  });

  test("has a cache hit probability for each idle band, which does not rise with idle time", () => {
    const { hitProbabilities, defaultTtlMs } = adapter.cache;
    const descending = [1, hitProbabilities.withinLifetime, hitProbabilities.withinHour, hitProbabilities.later, 0];
    expect(descending).not.toContain(undefined);
    expect(descending.toSorted((a, b) => b - a)).toEqual(descending);
    expect(defaultTtlMs).toBeGreaterThan(0);
  });
});
