import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { getAgentAdapter } from "../../daemon/index.ts";

export interface SimulatedEnvironment {
  claudeDirectory: string;
  now(): number;
  /** The agent's version, which changes during the scenario. */
  version: string;
}

export interface Call {
  name: string;
  input: object;
  resultTokens: number;
}

const PREFIX = { shared: 12_000, own: 8000 };
const LIFETIME_MS = 300_000;

/** Writes a Claude Code transcript, with the usage that a five-minute cache would give. */
export class SimulatedSession {
  readonly #environment: SimulatedEnvironment;
  readonly #path: string;
  readonly #fields: object;
  #context = PREFIX.shared + PREFIX.own;
  #cached = PREFIX.shared;
  #usedAt = Infinity;

  constructor(environment: SimulatedEnvironment, sessionId: string, cwd: string) {
    const [directory = ""] = getAgentAdapter("claude").sources.flatMap((source) =>
      source.listNewSessionDirectories?.(join(environment.claudeDirectory, "projects"), cwd, environment.now()),
    );
    mkdirSync(directory, { recursive: true });
    this.#environment = environment;
    this.#path = join(directory, `${sessionId}.jsonl`);
    this.#fields = { sessionId, cwd, gitBranch: "demo", version: environment.version };
  }

  writePrompt(tokens: number): void {
    this.#context += tokens;
    this.#writeLine("user", { role: "user", content: "A synthetic prompt." });
  }

  get context(): number {
    return this.#context;
  }

  /** Replaces the conversation with a summary of `summaryTokens`. */
  writeCompaction(summaryTokens: number): void {
    const compactMetadata = { trigger: "auto", preTokens: this.#context, postTokens: summaryTokens };
    this.#writeLine("system", undefined, { subtype: "compact_boundary", compactMetadata });
    [this.#context, this.#cached] = [PREFIX.shared + PREFIX.own + summaryTokens, PREFIX.shared];
  }

  /** One request, which calls a tool or else ends the turn. */
  writeResponse(output: number, call?: Call): void {
    const now = this.#environment.now();
    const read = now - this.#usedAt > LIFETIME_MS ? PREFIX.shared : this.#cached;
    const id = randomUUID();
    this.#writeLine("assistant", {
      id,
      model: "claude-opus-5-6",
      content: [call ? { type: "tool_use", id, name: call.name, input: call.input } : { type: "text", text: "Done." }],
      stop_reason: call ? "tool_use" : "end_turn",
      usage: {
        input_tokens: 0,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: this.#context - read,
        output_tokens: output,
      },
    });
    [this.#cached, this.#usedAt] = [this.#context, now];
    this.#context += output + (call?.resultTokens ?? 0);
    if (!call) return;
    const content = "x".repeat(Math.round(call.resultTokens * 2.6));
    this.#writeLine("user", { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] });
  }

  #writeLine(type: string, message: object | undefined, fields: object = {}): void {
    const line = {
      message,
      type,
      ...fields,
      uuid: randomUUID(),
      timestamp: new Date(this.#environment.now()).toISOString(),
      ...this.#fields,
    };
    appendFileSync(this.#path, `${JSON.stringify(line)}\n`);
  }
}
