import { ReckonError } from "../../proto/error.ts";
import { formatCount, formatPercent } from "../../proto/format.ts";
import { type Change, type ChangeList, TUNED_SETTINGS, type TuneAnswer } from "../../proto/tuning.ts";
import { toIsoString, toIsoStringOrNull } from "../base/clock.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { listRecentTrainingSamples } from "../estimation/training-samples.ts";
import type { ChangeRecord } from "../model/change-record.ts";
import type { SettingsService } from "../settings/settings-service.ts";
import { runInTransaction } from "../store/context.ts";
import { appendEvent } from "../tasks/events.ts";
import { getNextChangeNumber } from "../trials/change-number.ts";
import { computeTrialStatistics } from "../trials/claims.ts";
import { type ChangeJournal, recordTunedValues } from "../trials/journal.ts";
import { getMedianCost, listRegimeChangesDuring, listTrialTasks, TRIAL_TASKS, toTrialTask } from "../trials/trial.ts";
import { describeAdjustment, findBestSettingAdjustment } from "./review.ts";

const formatThousands = (cost: number) => `${Math.round(cost / 1000)}k`;

/** Reviews, trials and rollbacks. At most one change, the latest, is on trial. */
export class Tuner {
  readonly #getContext: () => EstimationContext;
  readonly #settingsService: SettingsService;
  readonly #journal: ChangeJournal;

  constructor(getContext: () => EstimationContext, settingsService: SettingsService, journal: ChangeJournal) {
    this.#getContext = getContext;
    this.#settingsService = settingsService;
    this.#journal = journal;
  }

  get lastError(): string | null {
    return this.#journal.lastError;
  }

  async runReview(dryRun: boolean): Promise<TuneAnswer> {
    const answer = await this.#findAndApplyAdjustment(dryRun);
    if (dryRun) return answer;
    runInTransaction(this.#getContext(), (context) => {
      context.store.metadata.put("lastReview", { at: context.now, reason: answer.reason });
      appendEvent(context, "tune.reviewed", answer.reason, undefined);
    });
    return answer;
  }

  listChanges(): ChangeList {
    const { store, settings } = this.#getContext();
    const last = store.metadata.get("lastReview");
    return {
      changes: store.tuning
        .listChanges()
        .flatMap((change) => (change.state === null ? [] : this.#toChangeResponse(change))),
      lastReview: last ? { at: toIsoString(last.at), reason: last.reason } : null,
      nextReviewAt: settings.autoTune ? toIsoStringOrNull(store.metadata.get("nextReview")?.at ?? null) : null,
    };
  }

  /** Keeps or rolls back the change on trial, once all its tasks are measured. */
  keepOrRollBackTrial(): void {
    const { store } = this.#getContext();
    const findCompleteTrial = () => {
      const [change] = store.tuning.listChanges(1);
      const trial = change?.state === "trial" && !change.pending ? listTrialTasks(this.#getContext(), change) : [];
      return change && trial.length === TRIAL_TASKS ? { change, trial } : null;
    };
    if (this.lastError) this.#applyPendingAndReloadSettings();
    if (!findCompleteTrial()) return;
    runInTransaction(this.#getContext(), (context) => {
      const { change, trial } = findCompleteTrial() ?? {};
      if (!change || !trial) return;
      const finding = computeTrialStatistics(
        change,
        trial,
        listRegimeChangesDuring(store, [...change.baseline, ...trial]),
        this.#journal.formatDate,
      );
      const [before, after] = [finding.before.medianCost, finding.after.medianCost];
      const figures = `median cost per task ${formatThousands(before)} over the 20 tasks before, ${formatThousands(after)} over the 20 after`;
      if (after > before)
        this.#journal.stageChange(
          context,
          { ...change, finding },
          "rolledBack",
          change.before,
          `auto-tune rolled back: ${figures}`,
        );
      else
        this.#journal.stageChange(context, { ...change, finding }, "kept", change.after, `auto-tune kept: ${figures}`);
    });
    this.#applyPendingAndReloadSettings();
  }

  findRollbackError(id: string): string | undefined {
    const change = this.#getContext()
      .store.tuning.listChanges()
      .find(({ number }) => `c${number}` === id);
    return change && this.#findRollbackError(change);
  }

  #findRollbackError({ number, setting, before, overridden }: ChangeRecord): string | undefined {
    if (overridden) return `a person has changed ${setting} since c${number}; set it yourself`;
    const patchError = this.#settingsService.readFromFile()
      ? this.#settingsService.getPatchError({ [setting]: before })
      : "fix settings.json first";
    return patchError ? `${setting} cannot go back to ${before}: ${patchError}` : undefined;
  }

  /** Restores the one setting that a change moved. Later automatic moves of that setting go with it. */
  rollBackChange(id: string): Change {
    const { store } = this.#getContext();
    const findChange = () =>
      store.tuning.listChanges().find((change) => `c${change.number}` === id && change.state !== null);
    runInTransaction(this.#getContext(), (context) => {
      const change = findChange();
      if (!change) throw new ReckonError("not_found", 'id: no such change; "reckon changes" lists them');
      if (change.state === "rolledBack") return;
      const { number, setting, before } = change;
      const error = this.#findRollbackError(change);
      if (error) throw new ReckonError("conflict", error);
      for (const laterChange of store.tuning.listChanges()) {
        if (
          laterChange.number < number ||
          laterChange.setting !== setting ||
          (laterChange.state !== "trial" && laterChange.state !== "kept" && laterChange.number !== number)
        )
          continue;
        this.#journal.stageChange(
          context,
          laterChange,
          "rolledBack",
          before,
          `rolled back by hand${laterChange.number === number ? "" : `, with ${id}`}: ${setting} is ${before} again`,
        );
      }
    });
    this.#applyPendingAndReloadSettings();
    const change = findChange();
    if (change?.state !== "rolledBack")
      throw new ReckonError("conflict", `${id} is not rolled back yet: ${this.lastError}`);
    return this.#toChangeResponse(change);
  }

  /** Applies steps that a crash interrupted, and records the user's edits. Call it when the settings load. */
  applyPendingAndRecordUserEdits(): void {
    const { store } = this.#getContext();
    if (this.#journal.applyPendingChanges()) this.#settingsService.reload();
    const listEditedSettings = () => {
      const [tuned, onFile] = [store.metadata.get("tuned")?.values, this.#settingsService.readFromFile()];
      return onFile
        ? TUNED_SETTINGS.filter((name) => tuned?.[name] !== onFile[name]).map((name) => [name, onFile[name]] as const)
        : [];
    };
    if (listEditedSettings().length === 0) return;
    runInTransaction(this.#getContext(), (context) => {
      const values = new Map(listEditedSettings());
      recordTunedValues(context, Object.fromEntries(values));
      for (const change of store.tuning.listChanges()) {
        const value = values.get(change.setting);
        if (value === undefined || change.overridden) continue;
        change.overridden = true;
        if (change.state !== "trial") context.store.tuning.putChange(change);
        else
          this.#journal.stageChange(
            context,
            change,
            "ended",
            this.#getContext().settings[change.setting],
            `trial ended: a person set ${change.setting} to ${value}`,
          );
      }
    });
    this.#journal.applyPendingChanges();
  }

  async #findAndApplyAdjustment(dryRun: boolean): Promise<TuneAnswer> {
    const { store } = this.#getContext();
    const buildUnchangedAnswer = (why: string, tasksNeeded = 0) => ({
      change: null,
      dryRun,
      reason: `nothing moved: ${why}`,
      tasksNeeded,
    });
    this.keepOrRollBackTrial();
    const blocker = this.#getReviewBlocker();
    if (blocker) return buildUnchangedAnswer(blocker.why, blocker.tasksNeeded);

    const settings = this.#getContext().settings;
    const result = await this.#getContext().runScan(findBestSettingAdjustment, settings);
    if (!result.adjustment) return buildUnchangedAnswer(result.reason);
    const { adjustment, gain, reason } = result;
    const { now } = this.#getContext();
    const buildChangeRecord = (): ChangeRecord => ({
      ...{ ...adjustment, number: getNextChangeNumber(store), at: now, stateAt: now },
      state: null,
      pending: null,
      overridden: false,
      finding: null,
      log: [],
      modelledGain: Number(gain.toFixed(4)),
      ...{ loggedLineCount: 0, stateAfterTask: 0, wasUnset: !this.#settingsService.isSet(adjustment.setting) },
      afterTask: store.tasks.getNextNumber() - 1,
      baseline: listRecentTrainingSamples(this.#getContext(), TRIAL_TASKS)
        .reverse()
        .map((task) => toTrialTask(task, adjustment)),
    });
    if (dryRun)
      return {
        change: this.#toChangeResponse(buildChangeRecord()),
        dryRun,
        reason: `dry run: ${reason}`,
        tasksNeeded: 0,
      };

    // Another review or a user may have changed the settings during the replay.
    this.#settingsService.reload();
    const number = runInTransaction(this.#getContext(), (context) => {
      if (this.#getReviewBlocker() || this.#getContext().settings !== settings) return null;
      const change = buildChangeRecord();
      const baseline = `median cost per task ${formatThousands(getMedianCost(change.baseline))} over the 20 tasks before`;
      this.#journal.stageChange(
        context,
        change,
        "trial",
        adjustment.after,
        `auto-tune: ${describeAdjustment(adjustment)}; ${baseline}; modelled gain ${formatPercent(gain)}`,
      );
      return change.number;
    });
    this.#applyPendingAndReloadSettings();
    const [created] = store.tuning.listChanges(1);
    if (created?.number !== number || !created.state)
      return buildUnchangedAnswer(this.lastError ?? "the settings changed during the review; run it again");
    return { change: this.#toChangeResponse(created), dryRun, reason, tasksNeeded: 0 };
  }

  #getReviewBlocker(): { why: string; tasksNeeded: number } | null {
    const { store } = this.#getContext();
    const [latest] = store.tuning.listChanges(1);
    if (this.#settingsService.errors.length > 0)
      return { why: `fix settings.json first (${this.#settingsService.errors.join("; ")})`, tasksNeeded: 0 };
    if (latest?.state === "trial" || latest?.pending) {
      const tasksNeeded = TRIAL_TASKS - listTrialTasks(this.#getContext(), latest).length;
      return {
        why: `c${latest.number} is on trial, which needs ${formatCount(tasksNeeded, "more measured task")}, any still running among them`,
        tasksNeeded,
      };
    }
    const seen = listRecentTrainingSamples(
      this.#getContext(),
      TRIAL_TASKS,
      store.metadata.get("tuned")?.afterTask,
    ).length;
    const tasksNeeded = TRIAL_TASKS - seen;
    const why = `${seen} of ${TRIAL_TASKS} tasks have been measured under these settings; ${tasksNeeded} more needed`;
    return tasksNeeded > 0 ? { why, tasksNeeded } : null;
  }

  #applyPendingAndReloadSettings(): void {
    this.#journal.applyPendingChanges();
    this.#settingsService.reload();
  }

  #toChangeResponse(change: ChangeRecord): Change {
    const { number, setting, before, after, state, at, modelledGain, baseline, finding, log } = change;
    return {
      id: `c${number}`,
      setting,
      before,
      after,
      state: state ?? "trial",
      at: toIsoString(at),
      stateAt: toIsoString(change.stateAt),
      modelledGain,
      log,
      trial: {
        measured: finding ? TRIAL_TASKS : listTrialTasks(this.#getContext(), change).length,
        needed: TRIAL_TASKS,
        medianBefore: getMedianCost(baseline),
        medianAfter: finding?.after.medianCost ?? null,
      },
    };
  }
}
