import { randomUUID } from "node:crypto";
import { createSeededRandom } from "../../daemon/index.ts";
import { DAY, HOUR, MINUTE } from "../../proto/duration.ts";
import { type SimulatedEnvironment, SimulatedSession } from "./simulated-session.ts";

const PROJECTS = ["/synthetic/search", "/synthetic/mobile"];
/** One session on each of these days of the four weeks. */
const DAY_INDEXES = [0, 1, 3, 4, 7, 9, 10, 11, 14, 15, 17, 18, 21, 22, 24, 25, 26, 27];
const REQUESTS_PER_PROMPT = 12;
const COMPACTION_THRESHOLD = 367_000;

/** Writes long sessions with no routed task. They give `optimize` its advice, and have compactions and cache misses. */
export function writeInteractiveSessions(environment: SimulatedEnvironment, startAt: number): void {
  const random = createSeededRandom(3);
  for (const [index, dayIndex] of DAY_INDEXES.entries()) {
    let now = startAt + dayIndex * DAY + 8 * HOUR;
    const cwd = PROJECTS[index % 3 === 2 ? 1 : 0] ?? "";
    const session = new SimulatedSession({ ...environment, now: () => Math.round(now) }, randomUUID(), cwd);
    const promptCount = 3 + Math.floor(13 * random());
    for (let promptIndex = 0; promptIndex < promptCount; promptIndex++) {
      // One pause in ten outlasts the cache.
      now += (random() < 0.1 ? 75 : 1) * MINUTE;
      session.writePrompt(200);
      for (let step = 1; step < REQUESTS_PER_PROMPT; step++) {
        now += 15_000;
        if (session.context > COMPACTION_THRESHOLD) session.writeCompaction(8000);
        const input = { file_path: `${cwd}/src/module-${Math.floor(40 * random())}.ts` };
        session.writeResponse(300, { name: "Read", input, resultTokens: Math.ceil(9000 * random() ** 3) });
      }
      session.writeResponse(500);
    }
  }
}
