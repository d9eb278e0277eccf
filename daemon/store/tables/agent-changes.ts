import type { Database, RootDatabase } from "lmdb";
import type { AgentChange, ArmAssignment, HeldPrompt } from "../../model/agent-change.ts";

/** The holder of an arm: a session, or a task whose agent has yet to name its session. */
export type ArmHolder = string | number;

export class AgentChangeTable {
  readonly #changes: Database<AgentChange, number>;
  readonly #arms: Database<ArmAssignment, [change: number, holder: ArmHolder]>;
  readonly #heldPrompts: Database<HeldPrompt, [session: string, contextAt: number]>;

  constructor(root: RootDatabase) {
    this.#changes = root.openDB({ name: "agentChanges" });
    this.#arms = root.openDB({ name: "arms" });
    this.#heldPrompts = root.openDB({ name: "heldPrompts" });
  }

  /** Newest first. */
  list(): AgentChange[] {
    return Array.from(this.#changes.getRange({ reverse: true }), ({ value }) => value);
  }

  put(change: AgentChange): void {
    this.#changes.putSync(change.number, change);
  }

  remove({ number }: AgentChange): void {
    this.#changes.removeSync(number);
  }

  findArm(changeNumber: number, holder: ArmHolder): ArmAssignment | undefined {
    return this.#arms.get([changeNumber, holder]);
  }

  countArms(changeNumber: number): number {
    return this.#arms.getKeysCount({ start: [changeNumber, 0], end: [changeNumber + 1, 0] });
  }

  putArm(changeNumber: number, holder: ArmHolder, assignment: ArmAssignment): void {
    this.#arms.putSync([changeNumber, holder], assignment);
  }

  hasHeldPrompt(sessionId: string, contextAt: number): boolean {
    return this.#heldPrompts.doesExist([sessionId, contextAt]);
  }

  listHeldPrompts(): HeldPrompt[] {
    return Array.from(this.#heldPrompts.getRange(), ({ value }) => value);
  }

  putHeldPrompt(contextAt: number, prompt: HeldPrompt): void {
    this.#heldPrompts.putSync([prompt.sessionId, contextAt], prompt);
  }
}
