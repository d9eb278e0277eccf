import { unwatchFile, watchFile } from "node:fs";

const MAX_FILES = 32;
const INTERVAL_MS = 1000;

/** Polls the files that were added most recently, for where change events cannot be relied on. */
export class FilePoller {
  /** In order of addition. */
  readonly #listeners = new Map<string, () => void>();
  readonly #onChange: (path: string) => void;

  constructor(onChange: (path: string) => void) {
    this.#onChange = onChange;
  }

  add(paths: string[]): void {
    for (const path of paths.slice(-MAX_FILES)) {
      const existing = this.#listeners.get(path);
      const listener = existing ?? (() => this.#onChange(path));
      if (!existing) watchFile(path, { interval: INTERVAL_MS, persistent: false }, listener);
      this.#listeners.delete(path);
      this.#listeners.set(path, listener);
    }
    this.#unwatchOldestFiles(this.#listeners.size - MAX_FILES);
  }

  stop(): void {
    this.#unwatchOldestFiles(this.#listeners.size);
  }

  #unwatchOldestFiles(fileCount: number): void {
    for (const [path, listener] of this.#listeners.entries().take(Math.max(0, fileCount))) {
      unwatchFile(path, listener);
      this.#listeners.delete(path);
    }
  }
}
