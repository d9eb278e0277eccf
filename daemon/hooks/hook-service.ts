import { DEFAULT_AGENT } from "../../proto/constants.ts";
import { isInsideDirectory } from "../../proto/home.ts";
import type { HookAnswer, HookEvent } from "../../proto/hook.ts";
import { getAgentAdapter } from "../agents/registry.ts";
import type { Clock } from "../base/clock.ts";
import { resolveProjectPath } from "../base/paths.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { isMeter, type TaskRecord } from "../model/task-record.ts";
import type { HintService } from "../notes/hint-service.ts";
import { listOpenMeters } from "../tasks/lifecycle/meter.ts";
import { startTask } from "../tasks/lifecycle/start.ts";
import type { TaskService } from "../tasks/task-service.ts";
import type { TaskTranscriptReader } from "../tasks/task-transcript-reader.ts";
import type { CompactionGate } from "./compaction-gate.ts";
import { holdPromptIfCostly } from "./prompt-hold.ts";
import type { RereadGuard } from "./reread-guard.ts";

/** In one terminal, a session's end and the next one's start are less than this apart. */
const MAX_SESSION_SWITCH_MS = 10_000;

const DENIAL_REASON =
  "reckon: you have already read all of this file, it has not changed, and it is still in your context. " +
  "Use what you have. If you do need it again, repeat the call and it will go through.";

interface HookServiceOptions {
  getContext(): EstimationContext;
  clock: Clock;
  compactionGate: CompactionGate;
  tasks: TaskService;
  reader: TaskTranscriptReader;
  guard: RereadGuard;
  hints: HintService;
}

export class HookService {
  readonly #options: HookServiceOptions;
  /** Sessions that just ended. The SessionStart event that follows does not name its predecessor. */
  #endedSessions: { session: string; cwd: string; cause: string; at: number }[] = [];

  constructor(options: HookServiceOptions) {
    this.#options = options;
  }

  async dispatchHookEvent(event: HookEvent): Promise<HookAnswer> {
    const context = this.#options.getContext();
    const { sessionId, cause = "" } = event;
    const readTranscript = () => this.#options.reader.readSession(sessionId, DEFAULT_AGENT);
    const protocol = getAgentAdapter(DEFAULT_AGENT).hooks;
    if (!protocol) return {};
    const isGuarding = context.settings.rereadGuard;
    switch (event.event) {
      case "SessionStart":
        this.#options.guard.clearSession(sessionId);
        if (this.#options.hints.isEnabled) this.#options.hints.preloadIndexAndPrompts(event, readTranscript());
        if (cause === "clear" || cause === "resume") await this.#moveMeterToNewSession(event, cause);
        return {};
      case "SessionEnd":
        this.#endedSessions = [
          ...this.#endedSessions.slice(-20),
          { session: sessionId, cwd: event.cwd, cause, at: context.now },
        ];
        return {};
      case "PreCompact": {
        const { compactionGate, clock } = this.#options;
        if (cause === "auto" && compactionGate.hasTrial) {
          // Without the latest response, the context would seem smaller than it is.
          await clock.sleep(protocol.writeDelayMs);
          await readTranscript();
          const vetoReason = compactionGate.assignArmAndVetoEarlyCompaction(event, protocol);
          if (vetoReason) return protocol.buildBlock(vetoReason);
        }
        this.#options.guard.clearSession(sessionId);
        return {};
      }
      case "PreToolUse":
        if (!isGuarding || !(await this.#options.guard.denyReadIfRepeated(event, readTranscript))) return {};
        return protocol.buildDenial(event.event, DENIAL_REASON);
      case "PostToolUse":
        if (isGuarding) this.#options.guard.recordFileRead(event);
        return {};
      case "UserPromptSubmit": {
        const mayHold =
          context.settings.holdAboveUsd > 0 && !event.headless && protocol.isUserPrompt(event.prompt ?? "");
        const holdReason =
          mayHold && (await readTranscript().then(() => holdPromptIfCostly(this.#options.getContext(), sessionId)));
        if (holdReason) return protocol.buildBlock(holdReason);
        const additionalContext =
          this.#options.hints.isEnabled &&
          protocol.isUserPrompt(event.prompt ?? "") &&
          (await readTranscript().then(() => this.#options.hints.takeNoteHint(event)));
        return additionalContext ? protocol.buildAdditionalContext(event.event, additionalContext) : {};
      }
      case "Stop":
        await readTranscript();
        return {};
    }
  }

  /** Moves a meter from the session that a terminal left to the one that it started. */
  async #moveMeterToNewSession({ sessionId, cwd }: HookEvent, cause: string): Promise<void> {
    const context = this.#options.getContext();
    const ended = this.#endedSessions.filter(
      (candidate) =>
        candidate.cause === cause && (isInsideDirectory(cwd, candidate.cwd) || isInsideDirectory(candidate.cwd, cwd)),
    );
    const previous = ended.find(({ at }) => context.now - at < MAX_SESSION_SWITCH_MS);
    this.#endedSessions = this.#endedSessions.filter((candidate) => candidate !== previous);
    if (context.store.tasks.findLeaseholder(sessionId)) return;
    const wasMissed = ended.length === 0 && cause === "clear";
    const task = previous
      ? context.store.tasks.findLeaseholder(previous.session)
      : wasMissed
        ? this.#findSoleOpenMeter(cwd)
        : undefined;
    if (task && isMeter(task))
      await this.#options.tasks.readTranscriptsAndUpdateTask(
        task.id,
        (writeContext, meter) => startTask(writeContext, meter, { sessionId }),
        sessionId,
      );
  }

  /** The fallback when the SessionEnd event was missed: the project's meter, if it has exactly one. */
  #findSoleOpenMeter(cwd: string): TaskRecord | undefined {
    const meters = listOpenMeters(this.#options.getContext()).filter(
      (task) => task.agent === DEFAULT_AGENT && task.cwd === resolveProjectPath(cwd),
    );
    return meters.length === 1 ? meters[0] : undefined;
  }
}
