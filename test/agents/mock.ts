import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * The vendors' APIs on loopback, with a log of what they billed. `steps` are the answers to come: a tool call as
 * [name, input], a text, "hang", "reject", or a function that gives one of these. When they run out, the answer is "ok".
 */
export async function startMockApi() {
  const mock = { steps: [], usageLog: [], bodies: [], unansweredBodies: [], context: 20_000, isHanging: false };
  const server = createServer(async (request, response) => {
    const answer = request.url.includes(":streamGenerateContent")
      ? buildGeminiStream
      : {
          "/v1/messages": buildAnthropicStream,
          "/v1/responses": buildOpenAiStream,
          "/v1/chat/completions": buildChatStream,
        }[request.url.split("?")[0]];
    if (!answer) {
      mock.unansweredBodies.push(await text(request));
      return response.writeHead(404).end("{}");
    }
    const body = await json(request);
    mock.bodies.push(body);
    // A subagent runs beside its parent, so it has steps of its own.
    const steps = JSON.stringify(body.messages?.[0] ?? "").includes("SUBTASK") ? mock.subagentSteps : mock.steps;
    const nextStep = body.tools?.length > 0 ? steps.shift() : undefined;
    const step = (typeof nextStep === "function" ? await nextStep(body) : nextStep) ?? "ok";
    mock.isHanging = step === "hang";
    if (mock.isHanging) return;
    if (step === "reject")
      return response
        .writeHead(400)
        .end('{"type":"error","error":{"type":"invalid_request_error","message":"rejected"}}');

    const [n, id] = [mock.usageLog.length, randomUUID().replaceAll("-", "")];
    const cacheWrite5m = answer === buildAnthropicStream ? 500 + n : 0;
    mock.context += 1000;
    const tokens = { input: 11 + n, cacheRead: mock.context, cacheWrite5m, cacheWrite1h: 0, output: 70 + n };
    mock.usageLog.push(tokens);
    if (answer === buildChatStream && !body.stream) {
      const [{ choices }, { usage, ...end }] = answer(step, tokens, id, body.model);
      const reply = { ...end, usage, choices: [{ ...end.choices[0], message: choices[0].delta }] };
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
    }
    response.writeHead(200, { "content-type": "text/event-stream", "request-id": `req_${id}` });
    for (const event of answer(step, tokens, id, body.model))
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());

  return Object.assign(mock, {
    url: `http://127.0.0.1:${server.address().port}`,
    /** What has been billed since the last call. */
    takeBilledUsage() {
      const rows = mock.usageLog.slice(mock.billed ?? 0);
      mock.billed = mock.usageLog.length;
      const kinds = Object.keys(rows[0]).map((kind) => [kind, rows.reduce((sum, row) => sum + row[kind], 0)]);
      return { requests: rows.length, tokens: Object.fromEntries(kinds) };
    },
    getLastRequestText: () => JSON.stringify(mock.bodies.at(-1).messages ?? mock.bodies.at(-1).input),
  });
}

function buildAnthropicStream(step, tokens, id, model) {
  const isText = typeof step === "string";
  const usage = {
    input_tokens: tokens.input,
    cache_read_input_tokens: tokens.cacheRead,
    cache_creation_input_tokens: tokens.cacheWrite5m,
    cache_creation: { ephemeral_5m_input_tokens: tokens.cacheWrite5m, ephemeral_1h_input_tokens: 0 },
    output_tokens: 1,
  };
  const block = isText ? { type: "text", text: "" } : { type: "tool_use", id: `toolu_${id}`, name: step[0], input: {} };
  const delta = isText
    ? { type: "text_delta", text: step }
    : { type: "input_json_delta", partial_json: JSON.stringify(step[1]) };
  return [
    {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], stop_reason: null, usage },
    },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    {
      type: "message_delta",
      delta: { stop_reason: isText ? "end_turn" : "tool_use" },
      usage: { output_tokens: tokens.output },
    },
    { type: "message_stop" },
  ];
}

function buildOpenAiStream(step, { input, cacheRead, output }, id) {
  const item =
    typeof step === "string"
      ? { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text: step }] }
      : { type: "function_call", call_id: `call_${id}`, name: step[0], arguments: JSON.stringify(step[1]) };
  const usage = {
    input_tokens: input + cacheRead,
    input_tokens_details: { cached_tokens: cacheRead },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: 5 },
    total_tokens: input + cacheRead + output,
  };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ];
}

function buildGeminiStream(step, { input, cacheRead, output }) {
  const part = typeof step === "string" ? { text: step } : { functionCall: { name: step[0], args: step[1] } };
  const usageMetadata = {
    promptTokenCount: input + cacheRead,
    cachedContentTokenCount: cacheRead,
    candidatesTokenCount: output - 5,
    thoughtsTokenCount: 5,
    totalTokenCount: input + cacheRead + output,
  };
  return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata }];
}

function buildChatStream(step, { input, cacheRead, output }, id, model) {
  const isText = typeof step === "string";
  const call = { index: 0, id: `call_${id}`, type: "function" };
  const delta = isText
    ? { content: step }
    : { tool_calls: [{ ...call, function: { name: step[0], arguments: JSON.stringify(step[1]) } }] };
  const usage = {
    prompt_tokens: input + cacheRead,
    prompt_tokens_details: { cached_tokens: cacheRead },
    completion_tokens: output,
    total_tokens: input + cacheRead + output,
  };
  const chunk = { id, model, object: "chat.completion.chunk" };
  return [
    { ...chunk, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: isText ? "stop" : "tool_calls" }], usage },
  ];
}
