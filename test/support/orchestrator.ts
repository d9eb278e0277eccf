import { utimesSync } from "node:fs";
import { createSeededRandom } from "../../daemon/base/statistics.ts";
import { createTestApplication } from "./application.ts";
import { appendToFile } from "./files.ts";
import { sampleLogNormal } from "./history.ts";

const [START, NOTE, REREAD] = [20_000, 3000, 10_000];

/** Tasks of the usual kind: most are short, a few are long, and nearly all follow on from the last. */
export function createTypicalTasks(seed) {
  const next = createSeededRandom(seed);
  return () => {
    const requests = Math.min(80, Math.ceil(sampleLogNormal(next, 6, 0.9)));
    return {
      requests,
      growth: Math.round(requests * sampleLogNormal(next, 1100, 0.5)),
      related: next() < 0.9,
      cold: next() < 0.1,
    };
  };
}

/** An orchestrator that obeys reckon, with an agent that bills request by request. It shares no code with the cost model. */
export class Orchestrator {
  constructor(app, request = {}) {
    Object.assign(this, { app, request, session: null });
  }

  /** Routes a task, runs it and finishes it. `obeys` is whether it takes advice to hand off in mid-task. */
  async run({ requests, growth, related = true, cold = false, obeys = true, outcome = "done", meanwhile = undefined }) {
    const { app } = this;
    if (cold) app.skip(10);
    const sessions = this.session ? [this.session.id] : [];
    const answer = await app.route({ ...this.request, sessions, relation: related ? "related" : "unrelated" });
    if (answer.route === "handoff") this.#moveToSession(answer, cold);
    const { handoffLimit } = await app.api.settings();
    let isCold = cold && answer.route === "append";
    for (let left = requests; left > 0; isCold = false) {
      const step = Math.round(growth / requests);
      const untilLimit = Math.max(1, Math.ceil((handoffLimit - this.session.context) / Math.max(step, 1)) + 1);
      const count = obeys ? Math.min(left, untilLimit) : left;
      this.#writeTurn(count, step, isCold);
      left -= count;
      if (left > 0) this.#moveToSession(await app.api.handoff(answer.taskId), false);
    }
    await meanwhile?.(this.session);
    return app.api.finish(answer.taskId, { outcome });
  }

  #moveToSession({ sessionId, fromSessionId }, cold) {
    const { context } = this.session ?? {};
    if (fromSessionId) this.session.turn({ [cold ? "write" : "read"]: context, output: NOTE });
    this.session = this.app.claude({ id: sessionId });
    Object.assign(this.session, {
      cached: 0,
      context: START + (fromSessionId ? NOTE : 0),
      toRead: fromSessionId ? REREAD : 0,
    });
  }

  #writeTurn(requests, step, cold) {
    const { session, app } = this;
    let lines = session.line({ type: "user", message: { role: "user", content: "go on" } });
    for (let i = 1; i <= requests; i++) {
      const read = cold && i === 1 ? 0 : session.cached;
      lines += session.line(
        session.replyFields({ read, write: session.context - read, stop: i < requests ? "tool_use" : "end_turn" }),
      );
      session.cached = session.context;
      session.context += i < requests ? step + session.toRead : 100;
      if (i < requests) session.toRead = 0;
    }
    appendToFile(session.path, lines);
    utimesSync(session.path, app.clock.now() / 1000, app.clock.now() / 1000);
  }
}

export const SMALL_TASK = { requests: 3, growth: 3000 };

/** Small tasks under a limit so low that each needs a handoff. */
export async function createLowLimitApplication(tasks = 20) {
  const app = createTestApplication();
  await app.api.patchSettings({ appendLimit: 35_000 });
  const orchestrator = new Orchestrator(app);
  for (let i = 0; i < tasks; i++) await orchestrator.run(SMALL_TASK);
  return { app, orchestrator };
}
