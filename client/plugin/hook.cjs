// Sends a hook event to the daemon, and prints its answer. On any failure it prints nothing, so the agent continues.
// Claude Code copies the plugin out of the package and starts this for every event, so it has no imports of reckon's.
// It writes HTTP by hand, because loading node:http adds 50% to Node's start-up time.
const { readFileSync, writeSync } = require("node:fs");

process.on("uncaughtException", () => process.exit(0));
setTimeout(() => process.exit(0), 1000).unref();

const payload = JSON.parse(readFileSync(0, "utf8"));
const { tool_input: toolInput, tool_response: toolResponse } = payload;
const file = toolResponse?.file;
const whole = toolResponse
  ? toolResponse.type === "text" && file.startLine <= 1 && file.numLines >= file.totalLines && !file.truncatedByTokenCap
  : (toolInput?.offset ?? toolInput?.limit ?? toolInput?.pages) === undefined;

/** @type {import("../../proto/hook.ts").HookEvent} */
const event = {
  event: payload.hook_event_name,
  sessionId: payload.session_id,
  cwd: payload.cwd,
  agentId: payload.agent_id,
  cause: payload.source ?? payload.reason ?? payload.trigger,
  headless: process.env.CLAUDE_CODE_ENTRYPOINT?.startsWith("sdk"),
  prompt: payload.prompt?.slice(0, 8000),
  read: payload.tool_name === "Read" ? { path: toolInput.file_path, whole } : undefined,
};
const body = JSON.stringify(event);

const home = (process.env.RECKON_HOME || "~/.reckon").replace(/^~(?=\/|$)/, () => process.env.HOME ?? "");
const socket = require("node:net").connect(`${home}/reckon.sock`);
socket.write(
  `POST /hooks HTTP/1.0\r\ncontent-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
);

let response = "";
socket.setEncoding("utf8").on("data", (text) => {
  response += text;
});
socket.on("end", () => {
  const answer = response.slice(response.indexOf("\r\n\r\n") + 4);
  const { hookSpecificOutput, decision } = JSON.parse(answer);
  if (hookSpecificOutput || decision) writeSync(1, answer);
  process.exit(0);
});
