import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { appendToFile } from "./files.ts";

export const PROJECT = "/srv/shop";
/** Has no price, so the default weights apply. */
export const PLAIN_MODEL = "claude-test";

/** Writes lines as Claude Code does. `tick` gives each its time. */
export class ClaudeSession {
  constructor(env, tick, { id = randomUUID(), cwd = PROJECT, model = PLAIN_MODEL, agentId = undefined } = {}) {
    Object.assign(this, { env, tick, id, cwd, model, agentId });
    const directory = join(env.CLAUDE_CONFIG_DIR, "projects", cwd.replace(/[^a-zA-Z0-9]/g, "-"));
    this.path = agentId ? join(directory, id, "subagents", `agent-${agentId}.jsonl`) : join(directory, `${id}.jsonl`);
  }

  line(fields) {
    const { cwd, id: sessionId, agentId } = this;
    const timestamp = new Date(this.tick()).toISOString();
    const tail = { uuid: randomUUID(), timestamp, cwd, sessionId, version: "2.1.358", gitBranch: "main" };
    return `${JSON.stringify({ parentUuid: null, isSidechain: Boolean(agentId), agentId, ...fields, ...tail })}\n`;
  }

  write(fields) {
    appendToFile(this.path, this.line(fields));
    return this;
  }

  prompt(text = "do it", fields = {}) {
    return this.write({ promptId: randomUUID(), type: "user", message: { role: "user", content: text }, ...fields });
  }

  replyFields({ input = 0, read = 0, write = 0, write1h = 0, output = 100, ...options } = {}) {
    const { id = `msg_${randomUUID()}`, model = this.model, content = [{ type: "text", text: "done" }] } = options;
    const usage = {
      input_tokens: input,
      cache_creation_input_tokens: write + write1h,
      cache_read_input_tokens: read,
      output_tokens: output,
      cache_creation: { ephemeral_1h_input_tokens: write1h, ephemeral_5m_input_tokens: write },
      ...options.usage,
    };
    const stop_reason = "stop" in options ? options.stop : "end_turn";
    const message = { model, id, type: "message", role: "assistant", content, stop_reason, usage };
    return { message, requestId: `req_${id}`, type: "assistant", ...options.fields };
  }

  reply(options) {
    return this.write(this.replyFields(options));
  }

  /** A request that calls one tool, and its result. */
  tool(name, input, { result = "ok", failed = false, ...usage } = {}) {
    const id = `toolu_${randomUUID()}`;
    this.reply({ read: 1000, ...usage, stop: "tool_use", content: [{ type: "tool_use", id, name, input }] });
    const block = { tool_use_id: id, type: "tool_result", content: result, is_error: failed };
    return this.write({ type: "user", message: { role: "user", content: [block] }, toolUseResult: { stdout: result } });
  }

  /** A whole turn of one request. */
  turn(options) {
    return this.prompt().reply(options);
  }

  /** A turn that leaves the session with exactly this context. */
  fill(context, options = {}) {
    return this.turn({ write: context - 100, output: 100, ...options });
  }

  subagent(options = {}) {
    const { id, cwd, model } = this;
    return new ClaudeSession(this.env, this.tick, { id, cwd, model, agentId: randomUUID().slice(0, 8), ...options });
  }
}

export const createUuidV7 = (at) => {
  const time = at.toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
};

/** Writes lines as Codex does. */
export class CodexSession {
  constructor(env, tick, { id = createUuidV7(tick()), cwd = PROJECT, model = "gpt-5.5", header = {} } = {}) {
    Object.assign(this, { env, tick, id, cwd, model, total: { input_tokens: 0, output_tokens: 0 } });
    const [day, time] = new Date(tick()).toISOString().split("T");
    const name = `rollout-${day}T${time.slice(0, 8).replaceAll(":", "-")}-${id}.jsonl`;
    this.path = join(env.CODEX_HOME, "sessions", ...day.split("-"), name);
    this.write("session_meta", { id, cwd, cli_version: "0.177.4", source: "exec", ...header });
  }

  write(type, payload) {
    appendToFile(this.path, `${JSON.stringify({ timestamp: new Date(this.tick()).toISOString(), type, payload })}\n`);
    return this;
  }

  begin(fields = {}) {
    this.turnId = fields.turn_id ?? createUuidV7(this.tick());
    this.write("event_msg", { type: "task_started", turn_id: this.turnId, model_context_window: 258_400, ...fields });
    return this.write("turn_context", { cwd: this.cwd, model: this.model });
  }

  end() {
    return this.write("event_msg", { type: "task_complete", turn_id: this.turnId });
  }

  record({ input = 1000, read = 0, output = 100 } = {}) {
    const usage = { input_tokens: input + read, cached_input_tokens: read, output_tokens: output };
    return this.write("token_usage_record", {
      thread_id: this.id,
      response_id: randomUUID(),
      model: this.model,
      usage,
    });
  }

  /** How CLIs before 0.153 report a request. */
  count({ input = 1000, output = 100 } = {}) {
    this.total = { input_tokens: this.total.input_tokens + input, output_tokens: this.total.output_tokens + output };
    const info = { total_token_usage: this.total, last_token_usage: { input_tokens: input, output_tokens: output } };
    return this.write("event_msg", { type: "token_count", info });
  }

  turn(options) {
    return this.begin().record(options).end();
  }

  shell(cmd, output = "Process exited with code 0\nOutput:\nok") {
    const call_id = `call_${randomUUID()}`;
    this.write("response_item", {
      type: "function_call",
      name: "exec_command",
      arguments: JSON.stringify({ cmd }),
      call_id,
    });
    return this.write("response_item", { type: "function_call_output", call_id, output });
  }

  /** A code-mode script; `ran` are the commands that the CLI logs as really run. */
  script(input, ran = [], output = "Script completed") {
    const call_id = `call_${randomUUID()}`;
    this.write("response_item", { type: "custom_tool_call", call_id, name: "exec", input });
    for (const cmd of ran) {
      const item = {
        type: "CommandExecution",
        id: `exec-${randomUUID()}`,
        command: ["/bin/bash", "-c", cmd],
        cwd: `file://${this.cwd}`,
        status: "completed",
        exit_code: 0,
      };
      this.write("event_msg", { type: "item_completed", item });
    }
    return this.write("response_item", {
      type: "custom_tool_call_output",
      call_id,
      output: [{ type: "input_text", text: output }],
    });
  }
}

/** Writes transcripts of 200 requests each; a hundred of them are enough to be imported on threads. */
export function writeBacklog(env, files) {
  const template = new ClaudeSession(env, Date.now, { cwd: "/srv/backlog" }).prompt();
  for (let i = 0; i < 200; i++) template.tool("Bash", { command: "cat a.ts" }, { result: "x".repeat(2000) });
  const text = readFileSync(template.path, "utf8");
  for (let i = 1; i < files; i++)
    appendToFile(join(dirname(template.path), `${randomUUID()}.jsonl`), text.replaceAll("msg_", `msg_${i}`));
  return { requests: files * 200, tokens: { cacheRead: files * 200_000 } };
}
