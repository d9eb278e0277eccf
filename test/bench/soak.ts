import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Reckon } from "../../client/index.ts";
import { createSeededRandom, median } from "../../daemon/base/statistics.ts";
import { ClaudeSession } from "../support/agents.ts";
import { getAgentEnvironment } from "./corpus.ts";
import { createBenchEnvironment, WORK_DIRECTORY, waitUntil, waitUntilReady, withDaemon } from "./harness.ts";

const [MINUTES, CALLERS, TRANSCRIPTS] = [10, 32, 200];

/** Callers route and finish tasks while other transcripts grow. Fails unless every total is exact. Linux only. */
export async function runSoakTest({ report }) {
  const directory = join(WORK_DIRECTORY, "soak");
  const env = createBenchEnvironment(directory);
  const random = createSeededRandom(1);
  const written = { requests: 0, output: 0, tasks: 0 };
  const createSession = (options) => new ClaudeSession(getAgentEnvironment(directory), Date.now, options);
  function writeTurn(transcript) {
    const output = 1 + Math.floor(random() * 500);
    transcript.prompt().tool("Bash", { command: "cat a.ts" }, { output }).reply({ read: 5000, output });
    written.requests += 2;
    written.output += 2 * output;
    return 2 * output;
  }

  await withDaemon(env, async (call, pid) => {
    await waitUntilReady(call);
    const client = new Reckon({ socket: join(env.RECKON_HOME, "reckon.sock"), routeTimeoutMs: 10_000 });
    const deadline = performance.now() + MINUTES * 60_000;
    const repeatUntilDeadline = async (everyMs, action) => {
      for (await sleep(random() * everyMs); performance.now() < deadline; await sleep(everyMs)) await action();
    };
    const callers = Array.from({ length: CALLERS }, (_, i) =>
      repeatUntilDeadline(2000, async () => {
        const cwd = `/srv/caller-${i % 8}`;
        const { taskId, sessionId, fromSessionId } = await client.route({ cwd, lane: `lane-${i % 4}` });
        await sleep(2);
        const note = fromSessionId ? writeTurn(createSession({ cwd, id: fromSessionId })) : 0;
        const output = note + writeTurn(createSession({ cwd, id: sessionId }));
        assert.equal((await client.finish(taskId)).measured.tokens.output, output);
        written.tasks++;
      }),
    );
    const growing = Array.from({ length: TRANSCRIPTS }, (_, i) => {
      const transcript = createSession({ cwd: `/srv/project-${i % 20}` });
      return repeatUntilDeadline(5000, () => writeTurn(transcript));
    });
    const memory = Array.from({ length: MINUTES }, () => []);
    const watching = repeatUntilDeadline(1000, () => {
      const kb = /RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1];
      memory.at(-Math.ceil((deadline - performance.now()) / 60_000))?.push(kb / 1024);
    });
    await Promise.all([...callers, ...growing, watching]);

    await waitUntil(async () => (await client.usage()).requests >= written.requests, 100);
    const { requests, tokens } = await client.usage();
    assert.deepEqual([requests, tokens.output], [written.requests, written.output]);
    await client.close();
    report("soak: tasks and requests, all counted exactly", `${written.tasks}, ${requests}`);
    report("soak: MB that are not mapped files, by minute", memory.map((mb) => Math.round(median(mb))).join(" "));
    assert.ok(median(memory.at(-1)) < 1.25 * median(memory[MINUTES / 2 - 1]), "memory grew in the second half");
    report("soak: the store", `${Math.round(statSync(join(env.RECKON_HOME, "store/data.mdb")).size / 1e6)} MB`);
  });
}
