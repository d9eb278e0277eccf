import { existsSync, type Stats, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type FSWatcher, watch } from "chokidar";
import { DAY } from "../../proto/duration.ts";
import { getErrorCode } from "../../proto/error-code.ts";
import type { TranscriptFile, TranscriptFinder } from "../agents/transcript-finder.ts";
import type { Clock } from "../base/clock.ts";
import { FILE_TIME_RESOLUTION_MS, listDirectoryEntries } from "../base/directory-walk.ts";
import type { Log } from "../base/log.ts";
import type { Tailer } from "../ingest/tailer.ts";
import { FilePoller } from "./file-poller.ts";

const RECENT_MS = DAY;
const MAX_ACTIVE_DIRECTORIES = 128;
const MAX_WATCHES = 1000;
/** Each read ends in a commit, so the writes of a burst share one. */
const MIN_READ_INTERVAL_MS = 50;
/** Sweeps wait this many times as long as they take, which holds them to 0.1% of a core. */
const SWEEP_SPACING = 1000;
const SWEEP_MS = { min: 2000, max: 600_000 };

/** Triggers the tailer: by file watches for recently used directories, and by a periodic sweep for the rest. */
export class TranscriptWatcher {
  readonly #tailer: Tailer;
  readonly #finder: TranscriptFinder;
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #watches = new Map<string, FSWatcher>();
  /** The error code of each watch that failed. */
  readonly #watchErrors = new Map<string, string>();
  readonly #poller = new FilePoller((path) => this.#enqueueFiles(this.#finder.findByPath(path)));
  /** When each directory was last known to be in use. */
  readonly #activity = new Map<string, number>();
  readonly #changedFiles = new Map<string, TranscriptFile>();
  /** A sweep has read, or the first one will read, every change made before this, by the file system's coarser clock. */
  #sweptAt = Date.now() - FILE_TIME_RESOLUTION_MS;
  #draining = false;
  #stopped = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(tailer: Tailer, finder: TranscriptFinder, clock: Clock, log: Log) {
    this.#tailer = tailer;
    this.#finder = finder;
    this.#clock = clock;
    this.#log = log;
  }

  /** Resolves when the first sweep is done. */
  async start(): Promise<void> {
    let delayMs = SWEEP_MS.min;
    try {
      const begunAt = Date.now() - FILE_TIME_RESOLUTION_MS;
      const { activity, scanMs, readPaths } = await this.#tailer.importRequests();
      this.#sweptAt = begunAt;
      delayMs = Math.min(Math.max(scanMs * SWEEP_SPACING, SWEEP_MS.min), SWEEP_MS.max);
      for (const [directory, at] of activity) this.#recordDirectoryActivity(directory, at);
      this.#pollWhereWatchesFail(readPaths);
      this.#updateWatches();
    } catch (err) {
      this.#log.error({ err }, "the sweep failed, and will be tried again");
    }
    if (!this.#stopped) this.#timer = setTimeout(() => this.start(), delayMs);
  }

  /** Watches these files from now on, however long they have been idle. */
  watchPaths(paths: string[]): void {
    this.#pollWhereWatchesFail(paths);
    const directories = paths.map((path) => dirname(path));
    for (const directory of directories) this.#recordDirectoryActivity(directory, this.#clock.now());
    if (directories.some((directory) => !this.#watches.has(directory))) this.#updateWatches();
  }

  getError(): string | null {
    return this.#watchErrors.values().next().value ?? null;
  }

  async stop(): Promise<void> {
    this.#poller.stop();
    this.#stopped = true;
    clearTimeout(this.#timer);
    await Promise.all([...this.#watches.values()].map((watcher) => watcher.close()));
  }

  /** On macOS, FSEvents reports no write to a file that stays open, as Codex's transcript does. */
  #pollWhereWatchesFail(paths: string[]): void {
    if (!this.#stopped && (process.platform === "darwin" || this.#watchErrors.size > 0)) this.#poller.add(paths);
  }

  #recordDirectoryActivity(directory: string, at: number): void {
    if (at > (this.#activity.get(directory) ?? this.#clock.now() - RECENT_MS)) this.#activity.set(directory, at);
  }

  /** Watches the active directories and those above them, where new ones appear. */
  #updateWatches(): void {
    if (this.#stopped) return;
    const roots = this.#finder.roots.map(({ root }) => root);
    const requiredDirectories = new Set(roots);
    for (const [rank, [directory, at]] of [...this.#activity].sort((a, b) => b[1] - a[1]).entries()) {
      if (rank >= MAX_ACTIVE_DIRECTORIES || at < this.#clock.now() - RECENT_MS) this.#activity.delete(directory);
      else if (roots.some((root) => directory.startsWith(`${root}/`))) {
        for (let ancestor = directory; !requiredDirectories.has(ancestor); ancestor = dirname(ancestor))
          requiredDirectories.add(ancestor);
      }
    }
    for (const directory of this.#watches.keys())
      if (!requiredDirectories.has(directory) || !existsSync(directory)) {
        this.#unwatchDirectory(directory);
        this.#watchErrors.delete(directory);
      } else if (this.#watchErrors.has(directory)) this.#unwatchDirectory(directory);
    void this.#watchDirectoriesSequentially(requiredDirectories);
  }

  /** A new watch stats every file in its directory. Opening a hundred at once would permanently grow the heap. */
  async #watchDirectoriesSequentially(directories: Set<string>): Promise<void> {
    for (const directory of directories) {
      if (this.#stopped || this.#watches.has(directory) || !existsSync(directory)) continue;
      await new Promise<void>((resolve) => this.#watchDirectory(directory, false).once("ready", resolve));
    }
  }

  /** `isNew`: the directory appeared under a watch, perhaps by a move, which leaves its files' times unchanged. */
  #watchDirectory(directory: string, isNew: boolean): FSWatcher {
    const findTranscripts = (path: string) => (path === directory ? [] : this.#finder.findByPath(path));
    // A directory's own events name the file that changed. A watch on each file too would cost about 4 KB of memory.
    const isFile = (path: string, stats?: Stats) => stats?.isFile() ?? findTranscripts(path).length > 0;
    const watcher = watch(directory, { depth: 0, atomic: false, ignored: isFile });
    let isReady = false;
    let hasFailed = false;
    watcher
      .on("ready", () => {
        isReady = true;
        if (!hasFailed) this.#watchErrors.delete(directory);
        for (const entry of listDirectoryEntries(directory)) {
          const path = join(directory, entry.name);
          const files = findTranscripts(path);
          // A write to a link's target raises no event here.
          if (files.length > 0 && entry.isSymbolicLink() && !this.#stopped) this.#poller.add([path]);
          // The file may have been written between the last sweep and this watch.
          if (files.length > 0 && (isNew || this.#hasChangedSinceSweep(path))) this.#enqueueFiles(files);
        }
      })
      .on("raw", (event, name) => {
        const path = join(directory, name ?? "");
        if (event === "rename" && name && this.#watches.has(path)) this.#renewWatch(path);
        this.#enqueueFiles(findTranscripts(path));
      })
      .on("addDir", (path) => {
        if (path === directory) return;
        if (isReady || isNew || this.#hasChangedSinceSweep(path)) this.#watchActiveDirectory(path, isReady || isNew);
      })
      .on("unlinkDir", (path) => this.#renewWatch(path))
      .on("error", (err) => {
        if (!this.#watchErrors.has(directory))
          this.#log.warn({ err, directory }, "cannot watch this directory; each sweep covers it and tries again");
        this.#watchErrors.set(directory, String(getErrorCode(err) ?? "unknown error"));
        hasFailed = true;
      });
    this.#watches.set(directory, watcher);
    return watcher;
  }

  #watchActiveDirectory(directory: string, isNew: boolean): void {
    if (this.#stopped || this.#watches.has(directory) || this.#watches.size >= MAX_WATCHES) return;
    this.#recordDirectoryActivity(directory, this.#clock.now());
    this.#watchDirectory(directory, isNew);
  }

  /** A watch follows an inode, so it is lost when its directory is deleted, even if that is created again at once. */
  #renewWatch(directory: string): void {
    this.#unwatchDirectory(directory);
    if (existsSync(directory)) this.#watchActiveDirectory(directory, true);
  }

  #unwatchDirectory(directory: string): void {
    void this.#watches.get(directory)?.close();
    this.#watches.delete(directory);
  }

  #hasChangedSinceSweep(path: string): boolean {
    // `existsSync` is false where `statSync` would throw, as for a path that may not be read.
    return existsSync(path) && (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) > this.#sweptAt;
  }

  #enqueueFiles(files: TranscriptFile[]): void {
    this.#pollWhereWatchesFail(files.map(({ path }) => path));
    for (const file of files) this.#changedFiles.set(file.path, file);
    if (files.length > 0 && !this.#draining) void this.#readQueuedFiles();
  }

  async #readQueuedFiles(): Promise<void> {
    this.#draining = true;
    while (this.#changedFiles.size > 0 && !this.#stopped) {
      const files = [...this.#changedFiles.values()];
      this.#changedFiles.clear();
      await this.#tailer
        .readFiles(files)
        .catch((err) => this.#log.error({ err }, "could not record new transcript lines"));
      await sleep(MIN_READ_INTERVAL_MS);
    }
    this.#draining = false;
  }
}
