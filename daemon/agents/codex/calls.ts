import { fileURLToPath } from "node:url";
import { crc32 } from "node:zlib";
import type { JsonObject } from "../../base/json.ts";
import { asIdentifier, asObject, asString, parseEmbeddedJson } from "../../base/json.ts";
import { parsePullRequestName } from "../../base/repository-names.ts";
import type { CallEffect, EmitEvent, TranscriptEvent } from "../../model/events.ts";
import { summarizeContent } from "../sources/fields.ts";
import { createToolCallEffect, resolvePaths } from "../tool-calls/effects.ts";
import { classifyShellCommand } from "../tool-calls/shell/classify.ts";
import { extractCallsAndPatches } from "./code-mode.ts";
import { classifyToolCall, isShellTool, parseOutputStatus, toCommandStringOrArgv } from "./tools.ts";

/**
 * In code mode one `exec` script makes many calls. Its source shows which it may make, and newer CLIs also log the
 * commands and patches that ran, under other ids. Each logged one confirms one predicted call, so none counts twice.
 */
export interface CallState {
  /** Calls that have no output yet. `nested` is the number of calls in a script. */
  pendingCalls: { id: string; nested: number; isPatch: boolean; opensPullRequest: boolean }[];
  /** A command is text, so only its checksum is kept; null if the script computes it. */
  predictions: { id: string; isPatch: boolean; checksum: number | null }[];
  /** The latest script of this turn. */
  script: string | null;
}

export interface CallSite {
  at: number;
  cwd: string | null;
  copiedFromThread: string | null;
  previousRequestId: string | undefined;
}

/** It has no leading word boundary, since in JSON text an escape such as `\n` may come first. */
export const PULL_REQUEST_COMMAND = /(gh pr|glab mr) create\b/;
const MAX_TRACKED_CALLS = 64;

export const createCallState = (): CallState => ({ pendingCalls: [], predictions: [], script: null });

export function emitCallEvents(state: CallState, item: JsonObject, site: CallSite, emit: EmitEvent): void {
  const tool = asIdentifier(item.name) ?? String(item.type).replace(/_call$/, "");
  const id = asIdentifier(item.call_id) ?? asIdentifier(item.id) ?? `${tool}@${site.at}`;
  const script = tool === "exec" ? extractCallsAndPatches(asString(item.input) ?? "") : { calls: [], patches: [] };
  if (tool === "exec") state.script = id;
  pushBounded(state.pendingCalls, {
    id,
    nested: script.calls.length,
    isPatch: tool === "apply_patch",
    opensPullRequest: opensPullRequest(item),
  });
  if (script.calls.length === 0) {
    const input = item.type === "custom_tool_call" ? item : parseEmbeddedJson(item.arguments ?? item.action);
    emit(createCallEvent(id, tool, classifyToolCall(tool, input, site.cwd), site));
  }
  for (const [index, call] of script.calls.entries()) {
    const command = call.fields.cmd ?? call.fields.command;
    // A patch sent through the shell is logged as a patch, not as a command.
    const isPatch = call.name === "apply_patch" || /(^|&& *)apply_patch <</.test(command ?? "");
    const input = call.name === "apply_patch" ? { input: script.patches.shift() } : call.fields;
    const nestedId = `${id}/${index}`;
    emit(
      createCallEvent(nestedId, asIdentifier(call.name) ?? tool, classifyToolCall(call.name, input, site.cwd), site),
    );
    const checksum = isPatch ? null : computeChecksum(command);
    if (isPatch || isShellTool(call.name)) pushBounded(state.predictions, { id: nestedId, isPatch, checksum });
  }
}

const opensPullRequest = (call: JsonObject) => PULL_REQUEST_COMMAND.test(asString(call.arguments ?? call.input) ?? "");

/** In place of `emitCallEvents` where detail is skipped: totals by pull request still need this call's output. */
export function trackPullRequestCall(state: CallState, item: JsonObject): void {
  const id = asIdentifier(item.call_id);
  if (id && opensPullRequest(item))
    pushBounded(state.pendingCalls, { id, nested: 0, isPatch: false, opensPullRequest: true });
}

/** Codex logs no link of its own, but the command that opens a pull request prints it. */
export function findCreatedPullRequestName({ pendingCalls }: CallState, output: JsonObject): string | null {
  return pendingCalls.findLast(({ id }) => id === output.call_id)?.opensPullRequest
    ? parsePullRequestName(JSON.stringify(output.output) ?? "")
    : null;
}

export function emitResultEvents(state: CallState, item: JsonObject, emit: EmitEvent): void {
  const position = state.pendingCalls.findLastIndex((call) => call.id === item.call_id);
  const [call] = position < 0 ? [] : state.pendingCalls.splice(position, 1);
  if (!call) return;
  const { opening, bytes, media } = summarizeContent(item.output);
  const { ok, exited } = parseOutputStatus(opening, call.isPatch);
  if (call.nested === 0) emit({ type: "result", id: call.id, result: { ok, exited, bytes, media } });
  for (let index = 0; index < call.nested; index++) {
    // The model sees one output for the whole script; its size goes to the first call.
    emit({
      type: "result",
      id: `${call.id}/${index}`,
      result: { ok, exited, bytes: index === 0 ? bytes : 0, media },
    });
  }
}

/** A command or a patch that the CLI logged as run: a `CommandExecution`, a `FileChange` or their legacy events. */
export function emitExecutionOutcomeEvents(
  state: CallState,
  execution: JsonObject,
  site: CallSite,
  emit: EmitEvent,
): void {
  const id = asIdentifier(execution.call_id) ?? asIdentifier(execution.id);
  if (!id) return;
  const isPatch = execution.changes !== undefined;
  const exited = Boolean(execution.exit_code);
  const ok = execution.success !== false && !exited && (execution.status ?? "completed") === "completed";
  const patched = isPatch
    ? createToolCallEffect("edit", { writes: resolvePaths(Object.keys(asObject(execution.changes)), site.cwd) })
    : null;
  if (!id.startsWith("exec-")) {
    emit({ type: "verdict", id, ok, exited, effect: null });
    return;
  }

  const command = toCommandStringOrArgv(execution.command);
  const prediction = takePredictedCall(
    state,
    isPatch,
    computeChecksum(typeof command === "string" ? command : command.at(-1)),
  );
  // A review's commands are mirrored into its parent's file, which ran no script for them.
  if (!prediction && state.script === null) return;
  const effect = patched ?? classifyShellCommand(command, parsePathOrFileUrl(execution.cwd) ?? site.cwd);
  if (!prediction) emit(createCallEvent(id, isPatch ? "apply_patch" : "exec_command", effect, site));
  emit({ type: "verdict", id: prediction ?? id, ok, exited, effect });
}

const computeChecksum = (command: string | undefined) => (command === undefined ? null : crc32(command));

/** Prefers the latest script's calls, but a slow command can end long after the script that started it. */
function takePredictedCall(
  { predictions, script }: CallState,
  isPatch: boolean,
  checksum: number | null,
): string | undefined {
  const sameKind = predictions.filter((prediction) => prediction.isPatch === isPatch);
  const latest = sameKind.filter((prediction) => prediction.id.startsWith(`${script}/`));
  const prediction =
    latest.find((predicted) => predicted.checksum === checksum) ??
    latest.find((predicted) => predicted.checksum === null) ??
    (isPatch ? undefined : sameKind.findLast((predicted) => predicted.checksum === checksum));
  if (prediction) predictions.splice(predictions.indexOf(prediction), 1);
  return prediction?.id;
}

function createCallEvent(
  id: string,
  tool: string,
  effect: CallEffect,
  { at, copiedFromThread, previousRequestId }: CallSite,
): TranscriptEvent {
  return { type: "call", id, at, name: tool, effect, requestId: null, previousRequestId, copiedFromThread };
}

function parsePathOrFileUrl(value: unknown): string | null {
  const cwd = asString(value);
  return cwd?.startsWith("file:///") ? fileURLToPath(cwd) : cwd;
}

function pushBounded<T>(recent: T[], item: T): void {
  if (recent.push(item) > MAX_TRACKED_CALLS) recent.shift();
}
