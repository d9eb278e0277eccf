import { randomInt } from "node:crypto";
import { accessSync, constants, existsSync, lstatSync, mkdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { DAY } from "../../proto/duration.ts";
import { ReckonError } from "../../proto/error.ts";
import type { Agent } from "../../proto/fields.ts";
import type { Env } from "../../proto/home.ts";
import type { Change } from "../../proto/tuning.ts";
import type { CostControls } from "../agents/adapter.ts";
import type { ConfigFormat, ConfigValue, Splice } from "../agents/config/format.ts";
import { applySplices, invertSplices } from "../agents/config/format.ts";
import type { SettingsFileState } from "../agents/config/settings-file.ts";
import { hashText, readSettingsFile } from "../agents/config/settings-file.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import { toIsoString } from "../base/clock.ts";
import type { JsonObject } from "../base/json.ts";
import type { AgentChange, AgentChangePart } from "../model/agent-change.ts";
import { isMeter } from "../model/task-record.ts";
import type { AdvicePlan } from "../optimize/advice.ts";
import { describeSettingEdit } from "../optimize/advice.ts";
import { findOpenTrial } from "../sessions/open-trial.ts";
import type { WriteContext } from "../store/context.ts";
import { appendEvent } from "../tasks/events.ts";
import { getNextChangeNumber } from "../trials/change-number.ts";

// Each step is committed as pending before its file is written, and is safe to repeat after a crash.

function getCostControls(agent: Agent): CostControls {
  const controls = getAgentAdapter(agent).costControls;
  if (!controls) throw new RangeError(`agent ${agent} has no cost controls`);
  return controls;
}

/** Records a plan's edits as a pending change. Throws if the file is broken, or has changed since the plan read it. */
export function stageAgentChange(
  context: WriteContext,
  env: Env,
  { advice: { agent, file }, edits, fileHash }: AdvicePlan,
): AgentChange {
  const { store, now } = context;
  const controls = getCostControls(agent);
  const state = readEditableFile(file, controls.format);
  if (state.hash !== fileHash || findOpenTrial(store, agent))
    throw new ReckonError("conflict", `${file} has changed since it was read; run "reckon optimize" again`);
  const parts = edits.map((edit): AgentChangePart => {
    const valueBefore = state.content[edit.key];
    const isScalar = typeof valueBefore === "string" || typeof valueBefore === "number";
    const addedParentCount = controls.format.countMissingParents?.(state.text, edit.key) ?? 0;
    return {
      ...edit,
      ...(isScalar && { valueBefore }),
      ...(addedParentCount > 0 && { addedParentCount }),
      state: "trial",
      stateAt: now,
      isRollbackPending: false,
      result: null,
    };
  });
  const splices = buildVerifiedSplices(
    state,
    controls.format,
    parts.map(({ key, valueAfter }) => [key, valueAfter]),
  );
  const hasRoutes = Iterator.from(store.tasks.listNewest())
    .take(100)
    .some((task) => task.agent === agent && !isMeter(task) && now - task.routedAt < 30 * DAY);
  const change: AgentChange = {
    ...{ number: getNextChangeNumber(store), agent, at: now, file, parts, isPending: true, log: [] },
    expectsArms: (hasRoutes && getAgentAdapter(agent).launcher.setsThreshold) || controls.hasPlugin(env),
    seed: randomInt(2 ** 31),
    edit: { hashBefore: state.hash, hashAfter: hashText(applySplices(state.text, splices)), splices },
  };
  store.agentChanges.put(change);
  return change;
}

/** Writes what is pending of a change. One whose edit cannot be made is removed from the record. */
export function writePendingEditsAndRollbacks(context: WriteContext, change: AgentChange): void {
  const { format } = getCostControls(change.agent);
  if (change.isPending) {
    const state = readSettingsFile(change.file, format);
    const isWritten = change.parts.every(({ key, valueAfter }) => state.content[key] === valueAfter);
    if (!isWritten && (state.error !== null || state.hash !== change.edit.hashBefore)) {
      context.store.agentChanges.remove(change);
      return;
    }
    if (!isWritten) writeSettingsFile(change.file, applySplices(state.text, change.edit.splices));
    change.isPending = false;
    for (const part of change.parts) recordChangeEvent(context, change, "trial", describeSettingEdit(part));
  }
  const reverted = change.parts.filter(({ isRollbackPending }) => isRollbackPending);
  const state = reverted.length > 0 ? readSettingsFile(change.file, format) : undefined;
  // A rollback waits for a broken file to be repaired.
  if (state?.error === null) {
    revertSettingsFile(change, reverted, state, format);
    for (const part of reverted) part.isRollbackPending = false;
  }
  context.store.agentChanges.put(change);
}

export function saveAndLogPartState(
  context: WriteContext,
  change: AgentChange,
  part: AgentChangePart,
  state: Change["state"],
  reason: string,
): void {
  Object.assign(part, { state, stateAt: context.now, isRollbackPending: state === "rolledBack" });
  recordChangeEvent(context, change, state, `${part.key} ${state === "rolledBack" ? "rolled back" : state}: ${reason}`);
  context.store.agentChanges.put(change);
}

/** The parts on trial whose key a person has since changed. */
export function listUserEditedParts({ agent, file, parts }: AgentChange): AgentChangePart[] {
  const { content, error } = readSettingsFile(file, getCostControls(agent).format);
  return parts.filter(
    ({ state, key, valueAfter }) => state === "trial" && error === null && content[key] !== valueAfter,
  );
}

export function findSettingsFileError({ agent, file }: AgentChange): string | undefined {
  try {
    readEditableFile(file, getCostControls(agent).format);
    return undefined;
  } catch (error) {
    if (error instanceof ReckonError) return error.message;
    throw error;
  }
}

function readEditableFile(path: string, format: ConfigFormat): SettingsFileState {
  const state = readSettingsFile(path, format);
  if (state.error) throw new ReckonError("conflict", `${path} was left as it is: ${state.error}`);
  try {
    // Replacing the file by a rename would get around a mode that forbids writing it.
    if (state.hash !== null) accessSync(path, constants.W_OK);
  } catch {
    throw new ReckonError("conflict", `${path} was left as it is: it is read-only`);
  }
  return state;
}

/** Restores the file byte for byte if nobody has touched it. Otherwise it restores the keys that still hold its values. */
function revertSettingsFile(
  { file, edit, parts }: AgentChange,
  reverted: AgentChangePart[],
  state: SettingsFileState,
  format: ConfigFormat,
): void {
  // A file that the change created may since have been moved, and linked to.
  const isMoved = edit.hashBefore === null && lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink();
  if (state.hash === edit.hashAfter && reverted.length === parts.length && !isMoved) {
    if (edit.hashBefore === null) rmSync(file);
    else writeSettingsFile(file, applySplices(state.text, invertSplices(edit.splices)));
    return;
  }
  const entries = reverted
    .filter(({ key, valueAfter }) => state.content[key] === valueAfter)
    .map(({ key, valueBefore, addedParentCount }) => [key, valueBefore, addedParentCount] as const);
  if (entries.length > 0)
    writeSettingsFile(file, applySplices(state.text, buildVerifiedSplices(state, format, entries)));
}

/** Checks that the edited text parses to the old content, with only `entries` changed. */
function buildVerifiedSplices(
  { text, content }: SettingsFileState,
  format: ConfigFormat,
  entries: (readonly [key: string, value: ConfigValue | undefined, addedParentCount?: number])[],
): Splice[] {
  const splices: Splice[] = [];
  for (const entry of entries) splices.push(...format.buildEditSplices(applySplices(text, splices), ...entry));
  const toDefinedEntryMap = (object: JsonObject) =>
    new Map(Object.entries(object).filter(([, value]) => value !== undefined));
  const expected = toDefinedEntryMap({ ...content, ...Object.fromEntries(entries) });
  if (isDeepStrictEqual(toDefinedEntryMap(format.parse(applySplices(text, splices))), expected)) return splices;
  throw new ReckonError(
    "conflict",
    `${entries.map(([key]) => key).join(", ")} cannot be edited without changing other settings; set it by hand`,
  );
}

/** The library follows a symbolic link, and keeps the file's mode and owner. */
function writeSettingsFile(path: string, text: string): void {
  const writeFileAtomic: typeof import("write-file-atomic") = createRequire(import.meta.url)("write-file-atomic");
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, text, existsSync(path) ? {} : { mode: 0o600 });
}

function recordChangeEvent(context: WriteContext, change: AgentChange, state: Change["state"], text: string): void {
  const line = `c${change.number} ${getAgentAdapter(change.agent).displayName}: ${text}`;
  change.log.push(`- ${toIsoString(context.now).slice(0, 10)} ${line}`);
  appendEvent(context, `change.${state}`, line, undefined);
}
