import { existsSync } from "node:fs";
import { MINUTE } from "../../proto/duration.ts";
import { ReckonError } from "../../proto/error.ts";
import type { Env } from "../../proto/home.ts";
import type { SuggestedNotes, SuggestRequest } from "../../proto/notes.ts";
import type { Fit } from "../../proto/reports.ts";
import { estimateTokens } from "../../proto/token-estimate.ts";
import { LruCache } from "../base/lru-cache.ts";
import { resolveProjectPath } from "../base/paths.ts";
import type { SecretPredicate } from "../base/secrets.ts";
import { runTimeSliced } from "../base/time-slicing.ts";
import type { EstimationContext } from "../estimation/context.ts";
import { fitRecentCharsPerToken } from "../reports/chars-per-token.ts";
import { resolveNoteDirectories } from "./directories.ts";
import type { NoteIndex } from "./note-index.ts";

const MAX_INDEXES = 4;
const MAX_FITS = 20;
const FIT_TTL_MS = 10 * MINUTE;
/** The hook triggers a refresh at most this often. */
const REFRESH_MS = 2000;

interface CachedIndex {
  index: Promise<NoteIndex>;
  /** The latest refresh, and when it began. */
  refreshed: Promise<unknown>;
  at: number;
}

interface NoteServiceOptions {
  env: Env;
  isSecret: SecretPredicate;
  /** False in a one-shot command, which indexes only the terms that it searches for. */
  cachesIndexes: boolean;
}

export class NoteService {
  readonly #getContext: () => EstimationContext;
  readonly #options: NoteServiceOptions;
  readonly #indexes = new LruCache<string, CachedIndex>(MAX_INDEXES);
  readonly #fits = new LruCache<string | undefined, { fit: Fit; at: number }>(MAX_FITS);

  constructor(getContext: () => EstimationContext, options: NoteServiceOptions) {
    this.#getContext = getContext;
    this.#options = options;
  }

  async getOrFitCharsPerToken(model?: string): Promise<Fit> {
    const cached = this.#fits.get(model);
    // A default fit expires sooner, since the history may still have been importing.
    if (cached && performance.now() - cached.at < (cached.fit.fitted ? FIT_TTL_MS : REFRESH_MS)) return cached.fit;
    const fit = await this.#getContext().runScan(fitRecentCharsPerToken, model);
    this.#fits.set(model, { fit, at: performance.now() });
    return fit;
  }

  resolveDirectories(cwd: string, requested?: string[]): string[] {
    return resolveNoteDirectories(requested ?? this.#getContext().settings.noteFolders, cwd, this.#options.env);
  }

  async refreshAndGetIndex(directories: string[]): Promise<NoteIndex> {
    const cached = this.#startIndexRefresh(directories);
    await cached.refreshed;
    return cached.index;
  }

  async suggestNotes({ text, cwd, folders: requested }: SuggestRequest): Promise<SuggestedNotes> {
    const directories = this.resolveDirectories(resolveProjectPath(cwd), requested);
    if (!directories.some((directory) => existsSync(directory)))
      throw new ReckonError("not_found", `folders: there is no ${directories.join(" or ")}`);
    const index = await (this.#options.cachesIndexes
      ? this.refreshAndGetIndex(directories)
      : this.#createIndex(directories, text));
    const fit = await this.getOrFitCharsPerToken();
    const notes = index
      .search(text)
      .map(({ path, score, bytes }) => ({ path, score: Number(score.toFixed(3)), tokens: estimateTokens(bytes, fit) }));
    return { notes, searched: index.size, fit };
  }

  /** For the hook, which cannot wait: returns the cached index, and refreshes it afterwards. */
  async getIndexAndScheduleRefresh(directories: string[]): Promise<{ index: NoteIndex; fit: Fit }> {
    const cached = this.#indexes.get(directories.join("\0"));
    if (cached && performance.now() - cached.at > REFRESH_MS)
      setTimeout(
        () => Promise.all([this.refreshAndGetIndex(directories), this.getOrFitCharsPerToken()]).catch(() => {}),
        50,
      ).unref();
    return {
      index: await (cached?.index ?? this.refreshAndGetIndex(directories)),
      fit: this.#fits.get(undefined)?.fit ?? (await this.getOrFitCharsPerToken()),
    };
  }

  #startIndexRefresh(directories: string[]): CachedIndex {
    const cached = this.#indexes.get(directories.join("\0"));
    const index = cached?.index ?? this.#createIndex(directories);
    const refreshed = cached
      ? cached.refreshed.then(async () => runTimeSliced((await index).refresh(this.#options.isSecret)))
      : index;
    const entry = { index, refreshed, at: performance.now() };
    this.#indexes.set(directories.join("\0"), entry);
    return entry;
  }

  /** The search library loads on first use. */
  async #createIndex(directories: string[], onlyForText?: string): Promise<NoteIndex> {
    const index = new (await import("./note-index.ts")).NoteIndex(directories, onlyForText);
    await runTimeSliced(index.refresh(this.#options.isSecret));
    return index;
  }
}
