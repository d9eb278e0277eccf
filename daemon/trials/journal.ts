import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ReckonError } from "../../proto/error.ts";
import type { HomePaths } from "../../proto/home.ts";
import { defaultSettings } from "../../proto/settings.ts";
import type { Change } from "../../proto/tuning.ts";
import { writeFileAtomically } from "../base/atomic-write.ts";
import { describeFileError } from "../base/errors.ts";
import type { ChangeRecord } from "../model/change-record.ts";
import type { SettingsService } from "../settings/settings-service.ts";
import type { ReadContext, WriteContext } from "../store/context.ts";
import { runInTransaction } from "../store/context.ts";
import type { Store } from "../store/store.ts";
import { appendEvent } from "../tasks/events.ts";

/**
 * Applies a change's steps to the store, the settings file and `tune.log`. A step is first committed as pending, and
 * each part of it is idempotent, so repeating it recovers from a crash.
 */
export class ChangeJournal {
  /** Why the latest step failed. Routing continues regardless. */
  lastError: string | null = null;
  readonly #getContext: () => ReadContext;
  readonly #settingsService: SettingsService;
  readonly #home: HomePaths;

  constructor(getContext: () => ReadContext, settingsService: SettingsService, home: HomePaths) {
    this.#getContext = getContext;
    this.#settingsService = settingsService;
    this.#home = home;
  }

  /** Formats a time as a date in the review's time zone. */
  readonly formatDate = (at: number): string =>
    new Date(at).toLocaleDateString("sv", { timeZone: this.#getContext().settings.tuneTimeZone || undefined });

  /** Records a pending step to `state` and the value `to`. Call `applyPendingChanges` after the transaction. */
  stageChange(
    { store, now, settings }: WriteContext,
    change: ChangeRecord,
    state: Change["state"],
    to: number,
    text: string,
  ): void {
    const line = `- ${this.formatDate(now)} c${change.number} ${text}`;
    store.tuning.putChange({ ...change, pending: { from: settings[change.setting], to, state, line } });
  }

  /** Returns whether any step was applied. */
  applyPendingChanges(): boolean {
    const { store } = this.#getContext();
    const listUnfinishedChanges = () =>
      store.tuning.listChanges().filter(({ pending, loggedLineCount, log }) => pending || loggedLineCount < log.length);
    if (listUnfinishedChanges().length === 0) return false;
    this.lastError = null;
    const appliedCount = runInTransaction(
      this.#getContext(),
      (context) => listUnfinishedChanges().filter((change) => this.#applyPendingStep(context, change)).length,
    );
    store.transaction((writable) =>
      this.#writeOrRecordError(this.#home.tuneLog, () =>
        listUnfinishedChanges().map((change) => this.#appendToTuneLog(writable, change)),
      ),
    );
    return appliedCount > 0;
  }

  #applyPendingStep(context: WriteContext, change: ChangeRecord): boolean {
    const { store, now } = context;
    if (!change.pending) return false;
    const { from, to } = change.pending;
    let { state, line } = change.pending;
    if (from !== to) {
      const refusal = this.#writeOrRecordError(this.#home.settings, () =>
        this.#backUpAndWriteSetting(change, from, to, state),
      );
      // A new change that cannot be written is dropped. A rollback stays pending until the file is valid.
      if (refusal !== null && change.state === null) store.tuning.removeChange(change);
      if (refusal === undefined || (refusal !== null && change.state === null)) return false;
      if (refusal) [state, line] = ["ended", `- ${this.formatDate(now)} c${change.number} trial ended: ${refusal}`];
      // Recorded here, the new value is not mistaken for a person's edit.
      else recordTunedValues(context, { [change.setting]: to });
    }
    const stateAfterTask = store.tasks.getNextNumber() - 1;
    const afterTask = change.state === null ? stateAfterTask : change.afterTask;
    store.tuning.putChange({
      ...change,
      state,
      stateAt: now,
      stateAfterTask,
      afterTask,
      pending: null,
      log: [...change.log, line],
    });
    appendEvent(context, `change.${state}`, line.slice(2), undefined);
    return true;
  }

  /** null once the file holds the value, the reason if it never can, or undefined while the file is invalid. */
  #backUpAndWriteSetting(
    { number, setting, wasUnset }: ChangeRecord,
    from: number,
    to: number,
    state: string,
  ): string | null | undefined {
    const onFile = this.#settingsService.readFromFile();
    if (!onFile) return undefined;
    if (onFile[setting] === to) return null;
    if (onFile[setting] !== from) return `a person set ${setting} to ${onFile[setting]}`;
    const { backups, settings } = this.#home;
    mkdirSync(backups, { recursive: true, mode: 0o700 });
    const name = `settings.before-c${number}${state === "trial" ? "" : "-rollback"}.json`;
    writeFileAtomically(join(backups, name), existsSync(settings) ? readFileSync(settings, "utf8") : "{}\n");
    // A handoffLimit that only follows appendLimit would otherwise move with it.
    const isFollowing = setting === "appendLimit" && onFile.handoffLimit === from && to < from;
    const isDefault = wasUnset && state === "rolledBack" && to === defaultSettings[setting];
    try {
      this.#settingsService.applyPatch({
        [setting]: isDefault ? null : to,
        ...(isFollowing && { handoffLimit: from }),
      });
      return null;
    } catch (error) {
      if (error instanceof ReckonError) return `${setting} cannot go back to ${to} (${error.message})`;
      throw error;
    }
  }

  #appendToTuneLog(store: Store, change: ChangeRecord): void {
    const { tuneLog } = this.#home;
    const text = existsSync(tuneLog) ? readFileSync(tuneLog, "utf8") : "";
    const lines = change.log.slice(change.loggedLineCount).filter((line) => !text.includes(line));
    if (lines.length > 0)
      writeFileAtomically(tuneLog, `${text}${text === "" || text.endsWith("\n") ? "" : "\n"}${lines.join("\n")}\n`);
    store.tuning.putChange({ ...change, loggedLineCount: change.log.length });
  }

  #writeOrRecordError<T>(path: string, write: () => T): T | undefined {
    try {
      return write();
    } catch (error) {
      this.lastError = `could not write ${path} (${describeFileError(error) ?? "ENOENT"})`;
      return undefined;
    }
  }
}

/** Records the new values, and restarts the count of tasks toward the next review. */
export function recordTunedValues({ store, settings }: WriteContext, values: Record<string, number>): void {
  const { appendLimit, handoffLimit, keepWarmLead } = store.metadata.get("tuned")?.values ?? settings;
  store.metadata.put("tuned", {
    values: { appendLimit, handoffLimit, keepWarmLead, ...values },
    afterTask: store.tasks.getNextNumber() - 1,
  });
}
