import type { Database, RootDatabase } from "lmdb";
import type { Suggestion } from "../../../proto/tuning.ts";
import type { ChangeRecord } from "../../model/change-record.ts";

export class TuningTable {
  readonly #changes: Database<ChangeRecord, number>;
  /** The names of the settings that a user or tuning changed at each time. */
  readonly #edits: Database<string[], number>;
  readonly #decisions: Database<Suggestion, string>;

  constructor(root: RootDatabase) {
    this.#changes = root.openDB({ name: "changes" });
    this.#edits = root.openDB({ name: "settingEdits" });
    this.#decisions = root.openDB({ name: "decisions" });
  }

  /** Newest first. */
  listChanges(limit?: number): ChangeRecord[] {
    return Array.from(this.#changes.getRange({ reverse: true, limit }), ({ value }) => value);
  }

  putChange(change: ChangeRecord): void {
    this.#changes.putSync(change.number, change);
  }

  removeChange(change: ChangeRecord): void {
    this.#changes.removeSync(change.number);
  }

  addEdit(at: number, names: string[]): void {
    this.#edits.putSync(at, [...(this.#edits.get(at) ?? []), ...names]);
  }

  listEdits(since: number, until: number): { at: number; names: string[] }[] {
    return Array.from(this.#edits.getRange({ start: since, end: until }), ({ key, value }) => ({
      at: key,
      names: value,
    }));
  }

  listDecisions(): Suggestion[] {
    return Array.from(this.#decisions.getRange(), ({ value }) => value);
  }

  removeDecision(id: string): void {
    this.#decisions.removeSync(id);
  }

  putDecision(suggestion: Suggestion): void {
    this.#decisions.putSync(suggestion.id, suggestion);
  }
}
