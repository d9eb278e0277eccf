import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { removeSecretPaths, type SecretMatcher } from "../base/secrets.ts";
import { SECRET_FILE } from "../model/regime.ts";
import type { ReadonlyStore } from "./store.ts";

export function redactIfPatternsChanged(store: ReadonlyStore, secrets: SecretMatcher): void {
  if (!isDeepStrictEqual(store.metadata.get("secretPatterns") ?? [], secrets.patterns))
    redactSecretPaths(store, secrets);
}

/** Removes the stored paths that match the patterns. */
export function redactSecretPaths(readonlyStore: ReadonlyStore, { patterns, isSecret }: SecretMatcher): void {
  readonlyStore.transaction((store) => {
    const { calls } = store.history;
    for (const { thread, first, rows } of calls.scan()) {
      for (const [index, row] of rows.entries()) {
        if (removeSecretPaths(row, isSecret)) Object.assign(calls.edit(thread, first + index) ?? {}, row);
      }
    }
    for (const task of [...store.tasks.listNewest()]) {
      const removeSecrets = (paths: string[]) => paths.filter((path) => !isSecret(resolve(task.cwd, path)));
      task.brief &&= removeSecrets(task.brief);
      if (task.measured) {
        task.measured.filesChanged &&= removeSecrets(task.measured.filesChanged);
        task.measured.filesReadTwice = removeSecrets(task.measured.filesReadTwice);
        task.measured.offBriefReads &&= removeSecrets(task.measured.offBriefReads);
      }
      store.tasks.put(task);
    }
    for (const { id, kind, cwd, subject } of store.tuning.listDecisions()) {
      if ((kind === "brief" || kind === "readTwice") && isSecret(resolve(cwd ?? "/", subject)))
        store.tuning.removeDecision(id);
    }
    for (const { number, regimeChange } of store.regimes
      .list()
      .filter(({ regimeChange }) => regimeChange.kind === "configuration")) {
      const names = regimeChange.what
        .split(", ")
        .map((name) => (isSecret(resolve(regimeChange.project ?? "/", name)) ? SECRET_FILE : name));
      store.regimes.put(number, { ...regimeChange, what: names.join(", ") });
    }
    store.metadata.put("secretPatterns", patterns);
  });
}
