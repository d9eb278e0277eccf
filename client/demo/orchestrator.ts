import { createSeededRandom } from "../../daemon/index.ts";
import type { Api } from "../sdk/api.ts";
import { type Call, type SimulatedEnvironment, SimulatedSession } from "./simulated-session.ts";

export interface OrchestratorRuntime {
  api: Api;
  environment: SimulatedEnvironment;
  /** Advances the simulated clock during the scenario, and sleeps once the demo is live. */
  wait(ms: number): Promise<void>;
}

const LANES = [
  { lane: "small-fix", requests: 5 },
  { lane: "small-fix", requests: 5 },
  { lane: "feature", requests: 13 },
  { lane: "review", requests: 7 },
];

/** Follows every route, with a seeded sequence of tasks for one project. */
export class SimulatedOrchestrator {
  readonly #cwd: string;
  readonly #random: () => number;
  readonly #sessions = new Map<string, SimulatedSession>();
  #tasks = 0;

  constructor(cwd: string, seed: number) {
    this.#cwd = cwd;
    this.#random = createSeededRandom(seed);
  }

  /** Routes a task, works on it and finishes it. `size` scales the usual task. */
  async runTask({ api, environment, wait }: OrchestratorRuntime, size: number): Promise<void> {
    const { lane, requests } = LANES[this.#tasks % LANES.length] ?? { lane: "", requests: 0 };
    const label = `DEMO-${101 + Math.floor(this.#tasks++ / 9)}`;
    const request = { cwd: this.#cwd, lane, label, brief: { files: ["src/cart.ts"] }, budget: { usd: 0.5 } };
    const { taskId, sessionId, fromSessionId } = await api.route(request);
    await wait(500);
    const author = this.#sessions.get(fromSessionId ?? "");
    author?.writePrompt(50);
    author?.writeResponse(3000);
    await wait(500);

    const id = sessionId ?? "";
    const session = this.#sessions.get(id) ?? new SimulatedSession(environment, id, this.#cwd);
    this.#sessions.set(id, session);
    session.writePrompt(author ? 3200 : 200);
    const steps = Math.max(2, this.#sampleLogNormal(requests * size, 0.45));
    for (let step = 0; step < steps; step++) {
      await wait(1000 + 2000 * this.#random());
      // The first call after a handoff is a large re-read.
      session.writeResponse(
        this.#sampleLogNormal(200, 0.5),
        this.#generateToolCall(step / steps, author !== undefined && step === 0),
      );
    }
    await wait(1000);
    session.writeResponse(this.#sampleLogNormal(400, 0.3));
    await api.finish(taskId ?? "");
  }

  #generateToolCall(progress: number, isAfterHandoff: boolean): Call {
    const buildFileInput = (name: string) => ({ file_path: `${this.#cwd}/${name}` });
    if (isAfterHandoff)
      return {
        name: "Read",
        input: buildFileInput("docs/architecture.md"),
        resultTokens: this.#sampleLogNormal(9000, 0.2),
      };
    if (progress < 0.5) {
      const name = ["cart", "prices", "orders", "schema"][Math.floor(this.#random() * 4)];
      return { name: "Read", input: buildFileInput(`src/${name}.ts`), resultTokens: this.#sampleLogNormal(900, 0.7) };
    }
    return this.#random() < 0.5
      ? { name: "Edit", input: buildFileInput("src/cart.ts"), resultTokens: 40 }
      : { name: "Bash", input: { command: "npm test" }, resultTokens: this.#sampleLogNormal(400, 0.6) };
  }

  #sampleLogNormal(median: number, spread: number): number {
    const normal = Math.sqrt(-2 * Math.log(1 - this.#random())) * Math.cos(2 * Math.PI * this.#random());
    return Math.ceil(median * Math.exp(spread * normal));
  }
}
