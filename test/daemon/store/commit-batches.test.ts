import { join } from "node:path";
import { expect, test } from "vitest";
import { readJsonlBatches } from "../../../daemon/agents/sources/jsonl.ts";
import { beginTurn, createThreadSummary, updateThreadTimeRange } from "../../../daemon/model/thread.ts";
import { commitBatches } from "../../../daemon/store/commit-batches.ts";
import { createTestApplication } from "../../support/application.ts";
import { appendToFile } from "../../support/files.ts";

/** A log that several threads share. Each line begins a turn, or is a request with `output` tokens. */
const sharedLog = {
  createParser: async (_file, state = {}) => ({
    state,
    recordPrefix: '{"thread":',
    canSkipLine: () => false,
    reportThreads: (sink) => Object.values(state).map((summary) => sink.updateThread(summary)),
    parseRecord({ thread, at, output }, sink) {
      state[thread] ??= createThreadSummary("claude", thread, null);
      const emit = (event) => sink.addEvent(thread, event);
      updateThreadTimeRange(state[thread], at);
      if (!output) return beginTurn(state[thread], String(at), { at, name: null, cause: null }, emit);
      const tokens = { input: 0, cacheRead: 0, cacheWrite5m: 0, cacheWrite1h: 0, output };
      const request = {
        at,
        sentAt: at,
        model: "m",
        mode: "standard",
        chain: "main",
        tokens,
        context: output,
        webSearches: 0,
      };
      emit({ type: "request", id: String(at), copiedFromThread: null, request });
    },
  }),
};

test("a batch stores several threads, and each resumes its own turn in the next batch", async () => {
  const { dir, store } = createTestApplication();
  const file = { root: dir, path: join(dir, "shared.jsonl") };
  let at = 1000;
  async function appendAndCommit(...records) {
    for (const [thread, output] of records)
      appendToFile(file.path, `${JSON.stringify({ thread, at: at++, output })}\n`);
    for await (const batch of readJsonlBatches(sharedLog, file, store.cursors.get(file.path), () => Infinity))
      expect(commitBatches(store, [batch])).toEqual([]);
  }
  await appendAndCommit(["a"], ["b"], ["a", 1], ["b", 2], ["b"]);
  await appendAndCommit(["b", 3], ["a", 4], ["a"], ["a", 5]);

  const listRequests = (id) =>
    store.history.requests
      .list(store.threads.find(id).number)
      .map(({ turn, tokens }) => `turn ${turn}: ${tokens.output}`);
  expect(listRequests("a")).toEqual(["turn 0: 1", "turn 0: 4", "turn 1: 5"]);
  expect(listRequests("b")).toEqual(["turn 0: 2", "turn 1: 3"]);
});
