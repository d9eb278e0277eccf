import { readFileSync, statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { ReckonError } from "../../proto/error.ts";
import { getErrorCode } from "../../proto/error-code.ts";
import { defaultSettings, type Settings } from "../../proto/settings.ts";
import { writeFileAtomically } from "../base/atomic-write.ts";
import type { Clock } from "../base/clock.ts";
import { asObject } from "../base/json.ts";
import type { Log } from "../base/log.ts";
import type { ApplicationEvents } from "../model/application-events.ts";
import type { ReadonlyStore } from "../store/store.ts";
import { applyMergePatch } from "./merge-patch.ts";
import type { SettingsResult } from "./resolve.ts";
import { validateAndDefaultSettings } from "./resolve.ts";

const MISSING_FILE_GRACE_MS = 3000;

/** The settings in force: those in `settings.json`, or the last valid ones while that file is invalid. */
export class SettingsService {
  current: Settings;
  errors: string[] = [];
  readonly #events: ApplicationEvents;
  readonly #path: string;
  readonly #store: ReadonlyStore;
  readonly #clock: Clock;
  readonly #log: Log;
  #fileVersion: string | null = null;
  #seenAt = -Infinity;

  constructor(path: string, store: ReadonlyStore, clock: Clock, log: Log, events: ApplicationEvents) {
    this.#events = events;
    this.#clock = clock;
    this.#path = path;
    this.#store = store;
    this.#log = log;
    this.current = { ...defaultSettings, ...store.metadata.get("settings") };
  }

  /** Loads the file if it has changed. It costs one `stat`, so it runs on every call. */
  reload(): void {
    const stats = statSync(this.#path, { throwIfNoEntry: false });
    const fileVersion = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
    if (stats) this.#seenAt = this.#clock.now();
    // An editor or a checkout may remove the file briefly, which is not an edit.
    if (
      fileVersion === this.#fileVersion ||
      (!stats && Math.abs(this.#clock.now() - this.#seenAt) < MISSING_FILE_GRACE_MS)
    )
      return;
    this.#fileVersion = fileVersion;
    const result = this.#readAndResolveSettings();
    if ("settings" in result) this.#storeAndAnnounceSettings(result.settings);
    else {
      this.errors = result.errors;
      this.#log.warn({ errors: this.errors }, "settings.json is not valid; the last good settings stay in force");
    }
  }

  createFileIfMissing(): void {
    if (!statSync(this.#path, { throwIfNoEntry: false })) this.#writeSettingsJson({});
  }

  /** null if the file is invalid. */
  readFromFile(): Settings | null {
    const result = this.#readAndResolveSettings();
    return "settings" in result ? result.settings : null;
  }

  isSet(name: string): boolean {
    const file = this.#readSettingsJson();
    return "content" in file && name in asObject(file.content);
  }

  /** Merges `patch` into the file. Call it in a transaction, which serializes writers. */
  applyPatch(patch: object): void {
    this.#writeSettingsJson(this.#buildPatchedContent(patch));
  }

  /** null if the patch would be accepted. */
  getPatchError(patch: object): string | null {
    try {
      this.#buildPatchedContent(patch);
      return null;
    } catch (error) {
      if (error instanceof ReckonError) return error.message;
      throw error;
    }
  }

  #buildPatchedContent(patch: object): unknown {
    const file = this.#readSettingsJson();
    if ("errors" in file) throw createInvalidFileError(file.errors);
    const content = applyMergePatch(file.content, patch);
    const result = this.#parseSettingsContent(content);
    if ("settings" in result) return content;
    const wasValid = "settings" in this.#parseSettingsContent(file.content);
    const patchErrors = result.errors.filter(
      (error) => wasValid || Object.keys(patch).some((field) => error.startsWith(field)),
    );
    throw patchErrors.length > 0
      ? new ReckonError("invalid", patchErrors.join("; "))
      : createInvalidFileError(result.errors);
  }

  /** A handoffLimit that tuning wrote is treated like the default, not as the user's choice. */
  #parseSettingsContent(content: unknown): SettingsResult {
    const isTuned = (value: number) =>
      this.#store.tuning.listChanges().some(({ setting, after }) => setting === "handoffLimit" && after === value);
    return validateAndDefaultSettings(content, isTuned);
  }

  #readAndResolveSettings(): SettingsResult {
    const file = this.#readSettingsJson();
    return "errors" in file ? file : this.#parseSettingsContent(file.content);
  }

  #storeAndAnnounceSettings(settings: Settings): void {
    this.errors = [];
    const before = new Map(Object.entries(this.current));
    const names = Object.entries(settings).flatMap(([name, value]) =>
      isDeepStrictEqual(value, before.get(name)) ? [] : name,
    );
    if (names.length > 0) {
      this.#store.transaction((store) => {
        store.metadata.put("settings", settings);
        store.tuning.addEdit(this.#clock.now(), names);
      });
      this.#log.info({ names }, "settings changed");
      this.current = settings;
    }
    this.#events.emit("settingsChanged", settings);
  }

  #readSettingsJson(): { content: unknown } | { errors: string[] } {
    try {
      return { content: JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(this.#path))) };
    } catch (error) {
      const code = getErrorCode(error);
      if (code === "ENOENT") return { content: {} };
      if (code === "ERR_ENCODING_INVALID_ENCODED_DATA")
        return { errors: ["settings.json: not UTF-8; save it in that encoding"] };
      if (code !== undefined) return { errors: [`settings.json: cannot be read (${code})`] };
      const position = /position (\d+)/.exec(String(error))?.[1];
      const location = position === undefined ? "" : ` at character ${position}`;
      return {
        errors: [`settings.json: not valid JSON${location} (comments and trailing commas are not allowed)`],
      };
    }
  }

  #writeSettingsJson(content: unknown): void {
    writeFileAtomically(this.#path, `${JSON.stringify(content, null, 2)}\n`);
  }
}

const createInvalidFileError = (errors: string[]) =>
  new ReckonError("conflict", `fix settings.json first: ${errors.join("; ")}`);
